"""The estimators: the default one and the published ones."""
