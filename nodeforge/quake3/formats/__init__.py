"""The files of Quake 3: .map, shader scripts and images in; .bsp and its side files out."""
