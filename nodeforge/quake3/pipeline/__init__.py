"""One Quake 3 map, from its text to the lumps of a .bsp."""
