"""The compiler of Quake 3 brush maps."""
