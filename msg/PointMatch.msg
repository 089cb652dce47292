# One point in both images and in space. If it is refused, its metres are NaN.
bool accepted
string reason

Pixel left
Pixel right

# NCC at the match, and the best 13 pixels or more from it. NaN for a given pair.
float64 score
float64 second_score

# Metres, in the left camera's optical frame.
geometry_msgs/Point position
# The standard error of the position, in metres.
float64 uncertainty
# The RMS by which the two views miss one point, in pixels.
float64 reprojection
