"""Many files: finding, building and checking them."""
