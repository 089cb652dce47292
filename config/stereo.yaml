# ros2 launch sav_ros stereo.launch.py params_file:=stereo.yaml
#
# The parameters that most robots touch, at their defaults. Remove a # to change one. A launch
# argument overrides the file, and `ros2 param set` changes either while running.
# docs/nodes.md lists them all.
/**:
  ros__parameters:
    # stream, or sgbm for OpenCV's matchers, or paper with weights.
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

    # auto, rectified, raw, or side_by_side for one image that holds both views.
    # images: auto
    # A calibration file to use in place of camera_info.
    # calibration: ""

    # How far `obstacles` reaches, in metres.
    # obstacle_range: 5.0
    # true halves the size of `points2`.
    # avoid_point_cloud_padding: false
