"""Training and exporting the stream network."""
