"""Sparse matching: epipolar points, measurement and planar registration."""
