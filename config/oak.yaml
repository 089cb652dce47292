# An OAK's rectified pair, from depthai_ros_driver 2.x. Give the driver these parameters:
#   stereo.i_publish_synced_rect_pair: true
#   stereo.i_reverse_stereo_socket_order: true
# The first publishes the rectified images, under the name image_raw. The second moves Tx from the
# left camera_info to the right one; without it the baseline can come out negative, and is refused.
/**:
  ros__parameters:
    images: rectified
    left_image: /oak/left/image_raw
    right_image: /oak/right/image_raw
    left_info: /oak/left/camera_info
    right_info: /oak/right/camera_info
