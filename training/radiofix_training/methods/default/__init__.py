"""The default estimator: a radio map and small networks, stacked into one posterior over anchors."""
