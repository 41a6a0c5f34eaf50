"""Scores, baselines, the report and comparisons."""
