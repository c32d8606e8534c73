"""Sector floors as triangles: arrays in, arrays out."""
