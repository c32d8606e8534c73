"""Judges the output of any builder, without the help of our own algorithms."""
