"""What tells others about finished records. No outlet knows of another."""
