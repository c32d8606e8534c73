"""The Quake 3 compiler: from brushes to a tree, its portals and its surfaces."""
