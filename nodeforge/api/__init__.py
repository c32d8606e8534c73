"""The public face of maps in memory. Each class wraps an inner one, and speaks in map units."""
