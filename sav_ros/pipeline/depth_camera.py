"""The nodes' pipeline as a library: a rig and two images in, a frame of depth out."""

from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any

from sav_ros.errors import CalibrationError, InputError, SettingsError
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array, checked
from sav_ros.navigation.survey import Survey, Surveyor
from sav_ros.pipeline.capture import Capture
from sav_ros.pipeline.depth import DepthPipeline
from sav_ros.pipeline.frame import DepthFrame
from sav_ros.pipeline.settings import CloudSettings, DepthSettings
from sav_ros.settings import Settings, group

_USUAL_PERIOD = 10**9 // 30


@dataclass(frozen=True)
class _Keywords(Settings):
    depth: DepthSettings = group(DepthSettings)
    outputs: CloudSettings = group(CloudSettings)


class DepthCamera:
    """Depth for one stream of a rig's own images, on one thread.

    The keywords are the parameters of `stereo_node`. Each frame is helped by the one before.
    """

    def __init__(self, rig: StereoRig, **settings: Any) -> None:
        if not isinstance(rig, StereoRig):
            raise CalibrationError(f"the rig is a {type(rig).__name__}; use StereoRig.load(path)")
        if unused := settings.keys() & {
            "calibration",
            "right_calibration",
            "units",
            "lens",
            "baseline",
        }:
            raise SettingsError(f"{min(unused)} is for StereoRig.load: the rig is the calibration")
        given = _Keywords.named(settings)
        self.rig, self.settings, self._surveyor = rig, given.depth, Surveyor(given.outputs)
        self._pipeline = DepthPipeline(self.settings, live=False)
        self._stamp = 0

    def process(
        self, left: Array, right: Array | None = None, time: float | None = None
    ) -> DepthFrame:
        """The frame for two uint8 images, grey or RGB, or for one that holds both side by side.

        `time` is in seconds; without it, pairs are taken to come at 30 Hz. A pair that can give no
        true depth, such as a swapped one, raises `InputError`, and later pairs are unharmed.
        """
        if right is None and not self.settings.side_by_side:
            raise InputError("there is no right image; for both in one, set layout='side_by_side'")
        if time is not None and not (isinstance(time, Real) and isfinite(time)):
            raise InputError(f"the time is {time!r}; it must be a number of seconds")
        self._stamp = self._stamp + _USUAL_PERIOD if time is None else round(time * 1e9)
        # Frames outlive this call, and a camera's driver may fill the same arrays again.
        left = checked(left, "left").copy()
        right = None if right is None else checked(right, "right").copy()
        capture = Capture(
            self._stamp, left, right, raw=True, rig=self.rig, crossed=self.settings.crossed
        )
        (frame,) = self._pipeline.push(capture) or self._pipeline.flush()
        if not frame.source.health.usable:
            raise InputError(frame.source.health.message)
        return frame

    def survey(self, frame: DepthFrame) -> Survey:
        """The latest frame's floor, marks and scan. A blind camera raises `InputError`."""
        if (survey := frame.survey(self._surveyor)) is None:
            raise InputError(frame.fault)
        return survey

    def reset(self) -> None:
        """Forget all earlier frames, as before an unrelated pair."""
        self._pipeline.reset()
        self._surveyor.reset()
