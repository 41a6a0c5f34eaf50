"""GPS-free positioning from radio signal strength."""
