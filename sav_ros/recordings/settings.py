"""The settings of reading a recording."""

from dataclasses import dataclass

from sav_ros.pipeline.settings import CameraSettings, CloudSettings, DepthSettings
from sav_ros.settings import setting


@dataclass(frozen=True)
class RecordingSettings(CameraSettings):
    """Which part of a recording is read, and how its two views line up in time."""

    start: float = setting(0.0, "Seconds to skip.", (0, 10**7))
    duration: float = setting(0.0, "Seconds to read. 0 reads to the end.", (0, 10**7))
    clips: int = setting(0, "Read only this many short clips, evenly spread.", (0, 10_000))
    clip_seconds: float = setting(2.0, "The length of each such clip.", (0.01, 3600))
    receive_time: bool = setting(False, "Bags: pair images by when they were recorded.")
    frame_offset: int = setting(
        0, "Two videos: the right one's frame that shows the left's first.", (-(10**7), 10**7)
    )


@dataclass(frozen=True)
class OfflineSettings(DepthSettings, RecordingSettings):
    """From a recording to its depth."""


@dataclass(frozen=True)
class ResultSettings(CloudSettings):
    """What `sav run` writes beside disparity."""

    pfm: bool = setting(False, "Write disparity as PFM, not as 16-bit PNG.")
    depth: bool = setting(
        False, "Also write depth, as 16-bit PNG in millimetres or, with pfm, in metres."
    )
    rectified: bool = setting(False, "Also write the rectified images.")
    video: bool = setting(False, "Also write preview.mp4.")
    ply: bool = setting(False, "Also write coloured clouds.")
    bag: bool = setting(False, "Also write an MCAP bag, under the original stamps.")
    bag_topics: str = setting(
        "disparity,depth/image,depth/camera_info,points2",
        "stereo_node's topics to put in that bag.",
    )
