"""Pictures of maps and of what was built for them."""
