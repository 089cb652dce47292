"""Dense disparity: `StereoMatcher` and the models behind it."""
