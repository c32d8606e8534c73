"""The collision grid: arrays in, arrays out."""
