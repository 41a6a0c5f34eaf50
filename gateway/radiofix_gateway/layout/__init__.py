"""What was set up on the map: floor plans, receivers' places and devices' names."""
