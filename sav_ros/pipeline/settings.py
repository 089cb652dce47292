"""The settings between a camera's messages and the matcher, and between it and our messages."""

from dataclasses import dataclass

from sav_ros.navigation.settings import NavigationSettings
from sav_ros.settings import Settings, setting
from sav_ros.stereo.settings import MAX_RANGE, ModelSettings


@dataclass(frozen=True)
class CalibrationSettings(Settings):
    """What the images are, and where their calibration comes from."""

    images: str = setting(
        "auto",
        "Whether the images are rectified. auto tells from the topic's name, the calibration and "
        "the rows. side_by_side is auto with that layout.",
        choices=("auto", "rectified", "raw", "side_by_side"),
    )
    layout: str = setting(
        "separate",
        "One image a camera, or both views in one: left then right or, crossed, right then left.",
        choices=("separate", "side_by_side", "side_by_side_crossed"),
    )
    calibration: str = setting("", "A calibration file or folder, used in place of camera_info.")
    right_calibration: str = setting("", "The right camera's file, where each has its own.")
    units: str = setting(
        "",
        "The calibration's unit of length. Without it metres, and a baseline over 1 m is refused.",
        choices=("", "m", "cm", "mm", "in"),
    )
    lens: str = setting(
        "",
        "The lens model, where the calibration names none or the wrong one.",
        choices=("", "pinhole", "rational", "fisheye"),
    )
    baseline: float = setting(0.0, "Metres; overrides the calibration's. 0 keeps it.", (0, 5))

    @property
    def raw(self) -> bool | None:
        """Whether the images need rectifying; None if that is left open."""
        return {"raw": True, "rectified": False}.get(self.images)

    @property
    def side_by_side(self) -> bool:
        """Whether one image holds both views."""
        return self.layout != "separate" or self.images == "side_by_side"

    @property
    def crossed(self) -> bool:
        """Whether its first half is the right view."""
        return self.layout == "side_by_side_crossed"


@dataclass(frozen=True)
class CameraSettings(CalibrationSettings):
    """Also which topics carry the images, and how they pair up."""

    left_image: str = setting("", "The left image topic, if it is not the usual one.")
    right_image: str = setting("", "The right image topic, likewise.")
    left_info: str = setting("", "The left camera_info topic, likewise.")
    right_info: str = setting("", "The right camera_info topic, likewise.")
    queue_size: int = setting(5, "Images a side that may await their partner.", (1, 1000))
    approximate_sync: bool = setting(False, "Pair images whose stamps differ.")
    approximate_sync_tolerance_seconds: float = setting(
        0.0, "The largest such difference. 0 is half a frame.", (0, 10)
    )


@dataclass(frozen=True)
class PairSettings(CameraSettings):
    """What is matched. Disparities here are 0 at infinity, in pixels after `downscale`."""

    min_disparity: int = setting(0, "Smallest disparity searched.", (-MAX_RANGE, MAX_RANGE))
    disparity_range: int = setting(
        0, "Disparities searched. 0 is a fifth of the image's width.", (0, MAX_RANGE)
    )
    min_depth: float = setting(
        0.0, "Metres; if not 0, sets the range so as to see things this near.", (0, 1000)
    )
    downscale: float = setting(1.0, "Divide width and height by this before matching.", (1, 16))
    correct_rows: bool = setting(
        False, "Realign rows that are up to 8 px off. Up to 1.75 px they always are."
    )


@dataclass(frozen=True)
class DepthSettings(ModelSettings, PairSettings):
    """Everything between the camera and a depth map."""

    min_confidence: float = setting(0.0, "Pixels of lower confidence are invalid too.", (0, 1))
    body_mask: str = setting(
        "", "A picture like the left image, white where the robot sees itself."
    )


@dataclass(frozen=True)
class CloudSettings(NavigationSettings):
    """The layout of `points2`, and what counts as an obstacle."""

    use_color: bool = setting(True, "Give each point of points2 its colour.")
    avoid_point_cloud_padding: bool = setting(False, "Pack points2 tightly: about half the size.")
