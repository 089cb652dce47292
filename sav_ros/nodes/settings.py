"""The nodes' parameters. This file needs no ROS, so launch files and tests can read it."""

from dataclasses import dataclass

from sav_ros.matching.point_settings import PointSettings
from sav_ros.pipeline.settings import CameraSettings, CloudSettings, DepthSettings
from sav_ros.recordings.settings import RecordingSettings
from sav_ros.settings import Settings, group, setting


@dataclass(frozen=True)
class InputSettings(CameraSettings):
    """Where a node finds the camera."""

    left_namespace: str = setting("left", "The left camera's namespace.")
    right_namespace: str = setting("right", "The right camera's namespace.")
    color_image: str = setting("", "The cloud's colour topic, if not left/image_rect_color.")
    image_transport: str = setting("raw", "How images arrive.", choices=("raw", "compressed"))


@dataclass(frozen=True)
class StereoNodeSettings(Settings):
    """Every parameter of `stereo_node`, grouped by the part that is rebuilt when one changes."""

    camera: InputSettings = group(InputSettings)
    depth: DepthSettings = group(DepthSettings)
    outputs: CloudSettings = group(CloudSettings)
    max_rate: float = setting(0.0, "Pairs matched a second at most. 0 is no limit.", (0, 1000))


@dataclass(frozen=True)
class PointNodeSettings(PointSettings, InputSettings):
    """Every parameter of `point_match_node`."""

    history_frames: int = setting(150, "Pairs held. With 0, requests carry their own.", (0, 10_000))
    history_megabytes: int = setting(256, "The memory that they may take.", (1, 65_536))


@dataclass(frozen=True)
class ReplaySettings(RecordingSettings):
    """Every parameter of `replay_node`."""

    bag: str = setting("", "The bag, folder or side-by-side video to play.")
    rate: float = setting(1.0, "Speed, as a multiple of the recording's own.", (0.001, 1000))
    loop: bool = setting(False, "Start again at the end.")
    wait: bool = setting(True, "Start only once one of stereo_node's outputs has a subscriber.")


@dataclass(frozen=True)
class LaunchSettings(Settings):
    """The launch arguments that are not parameters."""

    namespace: str = setting("", "The namespace of the nodes and their topics.")
    params_file: str = setting("", "A parameter file: ours, or one for stereo_image_proc.")
    services: bool = setting(True, "Start point_match_node too.")
    use_sim_time: bool = setting(False, "Follow /clock.")
    launch_image_proc: bool = setting(True, "Rectify raw images. false takes only rectified ones.")
    container: str = setting("", "Ignored: these nodes are processes of their own.")
