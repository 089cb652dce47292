"""Cameras, calibration, rectification, triangulation and clouds."""
