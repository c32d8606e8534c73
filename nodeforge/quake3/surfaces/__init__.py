"""What the engine draws: windings, triangles and patches, made ready for its renderer."""
