"""What the engine draws: polygons and patches, made ready for its renderer."""
