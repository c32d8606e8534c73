"""Which clusters of a Quake 3 map may see which, from the portals between them."""
