"""Error figures for disparity maps and registrations."""
