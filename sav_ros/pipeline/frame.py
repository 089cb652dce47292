"""One pair's depth, in the conventions of stereo_msgs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sav_ros.errors import CalibrationError
from sav_ros.geometry.clouds import Projection
from sav_ros.images import Array
from sav_ros.pipeline.preparation import Rectified
from sav_ros.stereo.result import StereoResult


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
        """Dense float32, 0 at infinity and within `source.limits`: Z = fx * baseline / d."""
        shifted = self.result.disparity - np.float32(self.source.infinity_shift)
        return shifted.clip(*self.source.limits, out=shifted)

    @cached_property
    def valid(self) -> Array:
        """The matcher's own, less the pixels that lay beyond the limits by more than noise."""
        low, high = (limit + self.source.infinity_shift for limit in self.source.limits)
        raw = self.result.disparity
        return self.result.valid & (raw > low - 1) & (raw <= high)

    @cached_property
    def depth(self) -> Array:
        """Z in metres, float32, in the rectified left camera. NaN where it is not valid."""
        return self.projection.depth(self.disparity, self.valid)

    @property
    def blind_distance(self) -> float:
        """The nearest Z that the search reaches, in metres."""
        high = self.source.limits[1]
        return self.projection.fx * self.projection.baseline / high if high > 0 else np.inf
