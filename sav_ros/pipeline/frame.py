"""One pair's depth, in the conventions of stereo_msgs."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sav_ros.errors import CalibrationError, InputError
from sav_ros.geometry.clouds import Projection, fill_points, ply_parts
from sav_ros.images import Array, to_rgb
from sav_ros.matching.objects import Objects, checked_boxes, checked_masks, locate_objects
from sav_ros.navigation.cells import Cells
from sav_ros.navigation.sight import Sight, look
from sav_ros.navigation.survey import Survey, Surveyor
from sav_ros.pipeline.preparation import Rectified
from sav_ros.pipeline.regions import matched_boxes, matched_mask
from sav_ros.stereo.result import StereoResult

# The standard error of a disparity in pixels: at full confidence, and its growth towards none.
_LEAST_ERROR, _DOUBT_ERROR = 0.2, 2.0
_MUCH_OF_THE_VIEW = 0.05


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """Every map is H x W at the matched size, and is worked out when it is first asked for."""

    source: Rectified
    result: StereoResult
    """In raw pixel shifts."""
    min_confidence: float = 0.0
    body: Array | None = None
    """bool: where the robot sees itself."""

    @property
    def projection(self) -> Projection:
        """The geometry of the maps."""
        if self.source.projection is None:
            raise CalibrationError("depth and clouds need a calibration, and there is none")
        return self.source.projection

    @property
    def maps_frame_id(self) -> str:
        """The frame of the rectified camera, which has its own name if it differs from the real."""
        optics, name = self.source.optics, self.source.capture.frame_id
        turned = optics and np.abs(self.projection.to_camera - np.eye(3)).max() > 1e-6
        return f"{name}_rectified" if turned or (optics and not optics.rectified) else name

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
        """The matcher's own, less what is too near, refuted, doubtful or the robot."""
        raw = self.result.disparity
        valid = self.result.valid & (raw <= self.source.limits[1] + self.source.infinity_shift)
        self._sight.refute(valid, raw)
        if self.min_confidence:
            valid &= self.result.confidence >= self.min_confidence
        return valid if self._excluded is None else valid & ~self._excluded

    @cached_property
    def _excluded(self) -> Array | None:
        """bool: the robot itself, and what a rectified image's black borders spoil."""
        clear = self.source.clear_of_borders(self.result.disparity)
        if clear is None:
            return self.body
        return ~clear if self.body is None else ~clear | self.body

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
        (header, body), target = ply_parts(self.points, to_rgb(self.image)), Path(path)
        partial = target.parent / f".{target.name}.partial"
        try:
            try:
                with partial.open("wb") as file:
                    file.write(header)
                    file.write(body.data)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {target}: {error.strerror}") from error

    def locate(
        self, boxes: Any = None, *, masks: Any = None, rectified: bool = False, **options: Any
    ) -> Objects:
        """The objects in N x 4 boxes (x1, y1, x2, y2), or N x H x W masks, of the left image.

        With `rectified` they are in the rectified left image, before any `downscale`.
        """
        pair = self.source
        if boxes is not None:
            boxes = matched_boxes(pair, checked_boxes(boxes), rectified)
        if masks is not None:
            masks = checked_masks(masks, pair.full_left.shape[:2])
            masks = np.array([matched_mask(pair, each, rectified) for each in masks], bool)
            masks = masks.reshape(-1, *self.depth.shape)
        maps = self.depth, self.depth_uncertainty, self.projection, self.image
        return locate_objects(*maps, boxes, masks=masks, right=pair.right, **options)

    def survey(self, surveyor: Surveyor) -> Survey | None:
        """The floor, marks and scan; None if there is a `fault`. Ask once a frame, in order."""
        if self.fault:
            return None
        border = max(int(self.source.limits[1] + self.source.infinity_shift), 0)
        cells = Cells.of(self.disparity, self.valid, self.projection, self._excluded, border)
        return surveyor.survey(cells, self._sight, self.source.capture.stamp)

    @cached_property
    def _sight(self) -> Sight:
        pair = self.source
        low, high = (limit + pair.infinity_shift for limit in pair.limits)
        return look(pair.left, pair.right, (low, high), self.body)

    @cached_property
    def fault(self) -> str:
        """Why a robot must not drive on this frame; empty if it may."""
        if not self.source.health.usable:
            return self.source.health.message
        view = self.valid.size - (0 if self._excluded is None else np.count_nonzero(self._excluded))
        return self._sight.blindness(int(np.count_nonzero(self.valid)) / max(int(view), 1))

    @property
    def too_near(self) -> str:
        """Says so, with the blind distance, if much of the view lies inside it; else empty."""
        if not self.source.health.usable or self._sight.near_share < _MUCH_OF_THE_VIEW:
            return ""
        limit, remedy = f"{self.source.limits[1]} px of disparity", "raise disparity_range"
        if self.source.projection:
            limit, remedy = f"{self.blind_distance:.2f} m", "lower min_depth"
        return (
            f"{self._sight.near_share:.0%} of the view is nearer than the blind distance, {limit}, "
            f"and has no depth; to see nearer, {remedy}"
        )

    @property
    def blind_distance(self) -> float:
        """The nearest Z that the search reaches, in metres."""
        high = self.source.limits[1]
        return self.projection.fx * self.projection.baseline / high if high > 0 else np.inf
