"""Tables of points and segments, VIAME tracks, and measured results."""
