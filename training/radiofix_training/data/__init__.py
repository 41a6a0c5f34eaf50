"""Surveys made ready to fit: places, splits and the choice of receivers."""
