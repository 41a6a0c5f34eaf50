"""Zones in the service: following their file, and keeping their state on disk."""
