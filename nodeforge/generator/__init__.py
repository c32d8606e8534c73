"""Synthetic maps of a known shape, the same on every machine.

A family (`rooms`, `caves`, `stress`, `tricks`, `palace`) draws a draft: lines and a start. Most do
so by painting a `canvas`, whose borders `tracing` turns into lines. `palace` adds `arcades` and
`ornaments`. `maps` finds the size that gives the number of lines asked for, `dressing` adds
heights, textures and things, and `corpus` writes the files and their `manifest`.
"""
