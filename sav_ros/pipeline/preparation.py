"""From a capture to the pair that is matched: decode, rectify, shrink, check the rig."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil

import cv2
import numpy as np

from sav_ros.errors import CalibrationError, SettingsError
from sav_ros.geometry.clouds import Projection
from sav_ros.geometry.rectification import Optics
from sav_ros.images import Array
from sav_ros.levels import Levels
from sav_ros.matching.rig_health import RigReading, realigned
from sav_ros.pipeline.capture import CROSSED_REMEDY, Calibrator, Capture
from sav_ros.pipeline.rig_watch import RigWatch
from sav_ros.pipeline.settings import PairSettings
from sav_ros.pipeline.side_watch import SideWatch, is_blank, sampled_rows
from sav_ros.stereo.settings import MAX_RANGE

LONG_GAP = 10**9
"""Nanoseconds between stamps after which the last frame is no guide to the next."""
_OTHER_SCENE_GAP = 3 * LONG_GAP
_BORDER_MARGIN = 6
"""Pixels beside a black border within which its edge outweighs the scene."""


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
    stretch: tuple[int, bool]
    """The same as the last pair's for as long as memory may carry over."""

    @property
    def infinity_shift(self) -> float:
        """x_left - x_right of a point at infinity."""
        return self.projection.infinity_shift if self.projection else 0.0

    def clear_of_borders(self, shifts: Array) -> Array | None:
        """bool: the pixels of `left` that, like their matches at these x_left - x_right, are away
        from the black borders that rectifying leaves. None if there are none.
        """
        if not (self.optics and self.optics.seen):
            return None
        left, right, x, y = _inside_borders(self.optics, shifts.shape)
        matched = cv2.remap(right, x - shifts, y, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
        return (left & matched) > 0

    def to_matched(self, pixels: Array) -> Array:
        """N x 2 pixels of the left image as it came, in `left`."""
        if self.optics and not self.optics.rectified:
            pixels = self.optics.to_rectified(0, pixels)
        return (pixels + 0.5) * np.divide(self.left.shape[1::-1], self.full_left.shape[1::-1]) - 0.5


@lru_cache(maxsize=2)
def _inside_borders(optics: Optics, shape: tuple[int, int]) -> tuple[Array, Array, Array, Array]:
    """Both `seen` at the matched size, less a margin; and each pixel's x and y."""
    square = np.ones((2 * _BORDER_MARGIN + 1,) * 2, np.uint8)
    left, right = (
        cv2.erode(cv2.resize(mask, shape[::-1], interpolation=cv2.INTER_NEAREST), square)
        for mask in optics.seen or ()
    )
    y, x = np.indices(shape, np.float32)
    return left, right, x, y


class Preparer:
    """One stream. A jump in time, a long gap, a new size or calibration starts a new stretch."""

    def __init__(self, settings: PairSettings, live: bool = False) -> None:
        self._settings = settings
        self._calibrator = Calibrator(settings)
        self._watch = RigWatch(settings.correct_rows, live)
        self._sides, self._levels = SideWatch(), Levels()
        self._geometry: object = None
        self._blank = [False, False]
        self._stamp = self._stretch = self._resets = 0

    def reset(self) -> None:
        """Let the next capture start afresh. Any thread may call this."""
        self._resets += 1

    def __call__(self, capture: Capture) -> Rectified:
        left, right = capture.images(self._levels)
        rows = [sampled_rows(left), sampled_rows(right)]
        height, width = left.shape[:2]
        size = tuple(max(round(side / self._settings.downscale), 1) for side in (width, height))
        optics, projection = self._calibrator.optics(capture, (left, right)), None
        if optics:
            left, right = optics.rectifiers[0](left), optics.rectifiers[1](right)
            projection = optics.projection.scaled(size[0] / width, size[1] / height)
        full_left = left
        if size != (width, height):
            left, right = (cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x in (left, right))
        limits = self._limits(size[0], projection)

        self._follow(capture.stamp, (optics, width, height, self._resets), rows)
        # A negative min_disparity says that matches beyond infinity are expected, and no swap.
        shift = (projection.infinity_shift if projection else 0) + min(limits[0], 0)
        health = self._sides.fault(rows) or self._watch.reading(left, right, shift, capture.stamp)
        if health.swapped and self._settings.side_by_side and not self._settings.crossed:
            health = replace(health, message=f"{health.message}; {CROSSED_REMEDY}")
        if health.realign:
            right = realigned(right, health)
        stretch = self._stretch, health.usable
        return Rectified(
            capture, left, right, full_left, optics, projection, limits, health, stretch
        )

    def _follow(self, stamp: int, geometry: object, rows: list[Array]) -> None:
        """Forget whatever earlier pairs no longer say about this one."""
        step, blank = stamp - self._stamp, list(map(is_blank, rows))
        broken = geometry != self._geometry or not 0 < step <= LONG_GAP
        self._stretch += broken
        # Anything may have happened to a rig while its lens was covered.
        if broken or blank != self._blank:
            self._watch.reset()
        if geometry != self._geometry:
            self._sides.reset()
        elif not 0 <= step < _OTHER_SCENE_GAP:
            self._sides.skip()
        self._geometry, self._stamp, self._blank = geometry, stamp, blank

    def _limits(self, width: int, projection: Projection | None) -> tuple[int, int]:
        low, nearest = self._settings.min_disparity, self._settings.min_depth
        count = self._settings.disparity_range or min(16 * ceil(width / 80), MAX_RANGE)
        if nearest:
            if projection is None:
                raise CalibrationError("min_depth needs a calibration, and there is none")
            # The matcher distrusts the last few pixels of its range, so it gets some to spare.
            count = ceil(projection.fx * projection.baseline / nearest) + 6 - low
            if not 0 < count <= MAX_RANGE:
                raise SettingsError(
                    f"min_depth {nearest} m needs {count} disparities; the limit is {MAX_RANGE}"
                )
        return low, low + count
