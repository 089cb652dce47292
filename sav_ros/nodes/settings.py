"""The nodes' parameters. This file needs no ROS, so launch files and docs can read it."""

from dataclasses import dataclass

from sav_ros.pipeline.settings import CameraSettings, CloudSettings, DepthSettings
from sav_ros.settings import setting


@dataclass(frozen=True)
class InputSettings(CameraSettings):
    """Where a node finds the camera."""

    left_namespace: str = setting("left", "The left camera's namespace.")
    right_namespace: str = setting("right", "The right camera's namespace.")
    left_image: str = setting("", "Replaces left/image_rect or left/image_raw.")
    right_image: str = setting("", "Replaces right/image_rect or right/image_raw.")
    left_info: str = setting("", "Replaces left/camera_info.")
    right_info: str = setting("", "Replaces right/camera_info.")
    color_image: str = setting("", "Replaces left/image_rect_color.")
    image_transport: str = setting("raw", "How images arrive.", choices=("raw", "compressed"))


@dataclass(frozen=True)
class StereoNodeSettings(CloudSettings, InputSettings, DepthSettings):
    """Every parameter of `stereo_node`."""

    max_rate: float = setting(0.0, "Pairs matched a second at most. 0 is no limit.", (0, 1000))
