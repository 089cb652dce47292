# Set the depths or the disparities. Left empty, all that both cameras see is searched.

# Z in metres. A max_depth of 0 is infinity.
float64 min_depth
float64 max_depth

# fx * baseline / Z in pixels. A max_disparity of 0 is no limit.
float64 min_disparity
float64 max_disparity
