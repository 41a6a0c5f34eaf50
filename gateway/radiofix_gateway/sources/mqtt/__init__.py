"""Talking to MQTT brokers."""
