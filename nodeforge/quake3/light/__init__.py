"""Lighting a compiled map: its lightmaps, its vertices and its grid."""
