"""The tables and geometry that the stages of the Quake 3 compiler share."""
