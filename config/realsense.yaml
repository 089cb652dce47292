# A RealSense D400's infrared pair, which the camera rectifies. Tx is in infra2's camera_info.
#   ros2 launch realsense2_camera rs_launch.py enable_infra1:=true enable_infra2:=true
/**:
  ros__parameters:
    images: rectified
    left_image: /camera/camera/infra1/image_rect_raw
    right_image: /camera/camera/infra2/image_rect_raw
    left_info: /camera/camera/infra1/camera_info
    right_info: /camera/camera/infra2/camera_info
