"""Synthetic stereo video with truth."""
