"""The demo's clip, and how each matcher did on it."""
