"""The default estimator: a radio map's kinds of evidence, stacked into one posterior over anchors."""
