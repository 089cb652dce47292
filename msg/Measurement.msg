# One segment's true length. If an end is refused, the figures are NaN, never 0.
bool accepted
string reason

# Metres, with its standard error.
float64 length
float64 uncertainty

# In the left camera's optical frame, and its distance from that camera.
geometry_msgs/Point midpoint
float64 range
# RMS over both ends and both views, in pixels.
float64 reprojection

PointMatch start
PointMatch end
