"""Files and archives as bytes: no knowledge of maps."""
