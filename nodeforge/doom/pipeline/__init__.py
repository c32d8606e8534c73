"""One map, then one WAD: which lumps to build, and in which format."""
