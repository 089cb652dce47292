# The stereo pair that a request is about. Left empty, it is the latest.

# The left image's stamp. One that is no longer held is an error.
builtin_interfaces/Time stamp

# Or the pair itself, as the camera gives it. A side-by-side image goes in left_image.
sensor_msgs/Image left_image
sensor_msgs/Image right_image

# For a raw camera: the pixels of the request and the response are those of the rectified images,
# such as stereo_node's left/image_rect, and not the camera's own.
bool rectified
