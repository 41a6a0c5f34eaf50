"""Decoding, merging and dropping strangers."""
