"""Synthetic maps of a known shape, the same on every machine."""
