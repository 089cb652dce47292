# A ZED's rectified pair, from zed_wrapper with video.publish_left_right: true.
# Tx is in the right camera_info. Older wrappers name the images left/image_rect_color.
/**:
  ros__parameters:
    images: rectified
    left_image: /zed/zed_node/left/color/rect/image
    right_image: /zed/zed_node/right/color/rect/image
    left_info: /zed/zed_node/left/color/rect/camera_info
    right_info: /zed/zed_node/right/color/rect/camera_info
