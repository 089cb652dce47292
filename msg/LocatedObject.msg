# One object in space. If it is refused, the figures are NaN, never 0.
bool accepted
string reason

# The middle of its visible surface, in the left camera's optical frame, and its standard error.
geometry_msgs/Point centre
float64 uncertainty
# That surface's width, height and depth, in metres.
geometry_msgs/Vector3 size
