"""Frames read from disk, and results written to it."""
