"""Judging a Quake 3 .bsp, whoever compiled it."""
