"""One pair's depth, in the conventions of stereo_msgs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sav_ros.errors import CalibrationError
from sav_ros.geometry.clouds import Projection
from sav_ros.images import Array
from sav_ros.matching.rig_health import RigReading
from sav_ros.pipeline.capture import Capture, Optics
from sav_ros.stereo.result import StereoResult


@dataclass(frozen=True, eq=False)
class Rectified:
    """A capture made ready for the matcher."""

    capture: Capture
    left: Array
    """The rectified images at the size that is matched."""
    right: Array
    full_left: Array
    """The rectified left image before `downscale`."""
    optics: Optics | None
    projection: Projection | None
    """For the matched size. Like `optics`, it is None without a calibration."""
    limits: tuple[int, int]
    """The least and greatest disparity, with infinity at 0."""
    health: RigReading


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """Every map is H x W at the matched size, and is worked out when it is first asked for."""

    source: Rectified
    result: StereoResult
    """In raw pixel shifts."""

    @property
    def projection(self) -> Projection:
        """The geometry of the maps."""
        if self.source.projection is None:
            raise CalibrationError("depth and clouds need a calibration, and there is none")
        return self.source.projection

    @cached_property
    def disparity(self) -> Array:
        """Dense float32, 0 at infinity and within `source.limits`, so that Z = fx * baseline / d."""
        shift = self.source.projection.infinity_shift if self.source.projection else 0
        return (self.result.disparity - np.float32(shift)).clip(*self.source.limits)

    @cached_property
    def valid(self) -> Array:
        """The matcher's own, less the pixels that lay beyond the limits by more than noise."""
        shift = self.source.projection.infinity_shift if self.source.projection else 0
        low, high = self.source.limits
        raw = self.result.disparity
        return self.result.valid & (raw > low + shift - 1) & (raw <= high + shift)

    @cached_property
    def depth(self) -> Array:
        """Z in metres, float32, in the rectified left camera. NaN where it is not valid."""
        return self.projection.depth(self.disparity, self.valid)

    @property
    def blind_distance(self) -> float:
        """The nearest Z that the search reaches, in metres."""
        high = self.source.limits[1]
        return self.projection.fx * self.projection.baseline / high if high > 0 else np.inf
