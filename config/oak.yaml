# An OAK's rectified pair, from depthai_ros_driver. Give the driver these parameters:
#   stereo.i_left_rect_publish_topic: true
#   stereo.i_right_rect_publish_topic: true
#   stereo.i_reverse_stereo_socket_order: true
# The last moves Tx from the left camera_info to the right one; without it the baseline can come out
# negative, and is refused. The two stamps differ by microseconds, which needs no setting.
#
# The images are /oak/left/image_rect and /oak/right/image_rect. Driver 2.10 calls them image_raw,
# which is found too. If yours has /oak/left_rect and /oak/right_rect, put those below.
/**:
  ros__parameters:
    left_namespace: /oak/left
    right_namespace: /oak/right
