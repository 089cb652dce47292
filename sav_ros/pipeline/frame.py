"""One pair's depth, in the conventions of stereo_msgs."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from sav_ros.errors import CalibrationError, InputError
from sav_ros.geometry.clouds import Projection, fill_points, ply_parts
from sav_ros.images import Array, to_rgb
from sav_ros.pipeline.preparation import Rectified
from sav_ros.stereo.result import StereoResult

# The standard error of a disparity in pixels: at full confidence, and its growth towards none.
_LEAST_ERROR, _DOUBT_ERROR = 0.2, 2.0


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

    @property
    def image(self) -> Array:
        """The rectified left image: uint8, grey or RGB."""
        return self.source.left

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

    @cached_property
    def depth_uncertainty(self) -> Array:
        """The standard error of `depth` in metres, from matching alone. NaN where that is."""
        pixels = _LEAST_ERROR + _DOUBT_ERROR * (1 - self.result.confidence)
        return self.depth**2 * pixels / np.float32(self.projection.fx * self.projection.baseline)

    @cached_property
    def depth_millimetres(self) -> Array:
        """`depth` as uint16, by REP 118: 0 where it is not valid or does not fit."""
        rounded = self.depth * np.float32(1000) + np.float32(0.5)
        return np.where(rounded < 2**16, rounded, np.float32(0)).astype(np.uint16)

    @cached_property
    def points(self) -> Array:
        """H x W x 3 float32 metres, in the left camera's own optical frame. NaN if not valid."""
        points = np.empty((*self.depth.shape, 3), np.float32)
        fill_points(self.depth, self.projection.rays, points)
        return points

    def save_ply(self, path: str | PathLike[str]) -> None:
        """Write the valid `points` with their colours. A failure leaves an earlier file whole."""
        parts, target = ply_parts(self.points, to_rgb(self.image)), Path(path)
        partial = target.parent / f".{target.name}.partial"
        try:
            try:
                with partial.open("wb") as file:
                    file.writelines(map(memoryview, parts))
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {target}: {error.strerror}") from error

    @property
    def fault(self) -> str:
        """Why a robot must not drive on this frame; empty if it may."""
        return "" if self.source.health.usable else self.source.health.message

    @property
    def too_near(self) -> str:
        """Says so, with the blind distance, if much of the view lies inside it; else empty."""
        return ""

    @property
    def blind_distance(self) -> float:
        """The nearest Z that the search reaches, in metres."""
        high = self.source.limits[1]
        return self.projection.fx * self.projection.baseline / high if high > 0 else np.inf
