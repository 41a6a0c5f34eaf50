"""From a fitted network to a model file: quantising and calibrating."""
