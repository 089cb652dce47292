# ros2 launch sav_ros stereo.launch.py params_file:=stereo.yaml
#
# The parameters that most robots touch, at their defaults. Remove a # to change one. A launch
# argument overrides the file, and `ros2 param set` changes either while running.
# docs/nodes.md lists them all.
/**:
  ros__parameters:
    # stream, or sgbm for OpenCV's matchers, or paper or onnx with weights.
    # model: stream
    # fast, balanced or accurate.
    # preset: balanced

    # The nearest depth to see, in metres. Anything nearer is invalid.
    # With 0, a fifth of the image's width is searched.
    # min_depth: 0.0

    # For a small CPU: shrink the images by this factor, match fewer pairs a second, and use fewer
    # threads. For the last two, 0 is no limit.
    # downscale: 1.0
    # max_rate: 0.0
    # threads: 0

    # For cameras that are not triggered together.
    # approximate_sync: false
    # raw, or compressed.
    # image_transport: raw

    # auto, rectified or raw.
    # images: auto
    # separate, or side_by_side or side_by_side_crossed for one image that holds both views.
    # layout: separate
    # A calibration file to use in place of camera_info.
    # calibration: ""

    # Metres: how far obstacles are found, what the robot passes under, and what it drives over.
    # obstacle_range: 5.0
    # robot_height: 1.8
    # step_height: 0.03
    # The mounting, in metres and radians. With a height of 0 the floor is found.
    # camera_height: 0.0
    # camera_pitch: 0.0
    # A picture like the left image, white where the robot sees itself.
    # body_mask: ""

    # true halves the size of `points2`.
    # avoid_point_cloud_padding: false
