"""The node builder for Doom maps, in every map and node format."""
