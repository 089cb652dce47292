"""`model="sgbm"`: OpenCV's block matchers, set up as stereo_image_proc sets them."""

import cv2
import numpy as np

from sav_ros.errors import InputError, SettingsError
from sav_ros.images import Array, size_text, to_grey
from sav_ros.stereo.holes import fill_rows
from sav_ros.stereo.model import Model
from sav_ros.stereo.result import StereoResult
from sav_ros.stereo.settings import MatcherSettings


class OpenCvModel(Model):
    """It has no memory, and its confidence is 1 where OpenCV found a match and 0 elsewhere."""

    def __init__(self, settings: MatcherSettings) -> None:
        if settings.device != "cpu":
            raise SettingsError(f"device is {settings.device!r}; the sgbm model runs on the cpu")
        self._window, self._match_border = settings.correlation_window_size, settings.match_border
        self._matcher = (_sgbm if settings.stereo_algorithm else _bm)(settings)
        self.set_range(settings.min_disparity, settings.max_disparity)
        self._matcher.setBlockSize(self._window)
        self._matcher.setSpeckleWindowSize(settings.speckle_size)
        self._matcher.setSpeckleRange(settings.speckle_range)
        self._matcher.setPreFilterCap(settings.prefilter_cap)
        self._matcher.setUniquenessRatio(int(settings.uniqueness_ratio))

    def set_range(self, low: int, high: int) -> None:
        # OpenCV searches in multiples of 16, and returns sixteenths of a pixel in 16 bits.
        count = -((low - high) // 16) * 16
        if low <= -2047 or low + count >= 2048:
            raise SettingsError(f"the sgbm model cannot search from {low} to {high}")
        self._low, self._high = low, high
        # OpenCV skips each column whose whole search does not fit: these, on the left and right.
        self._border = max(low + count, 0), max(-low, 0)
        self._matcher.setMinDisparity(low)
        self._matcher.setNumDisparities(count)

    def process(self, left: Array, right: Array) -> StereoResult:
        height, width = left.shape[:2]
        needed = self._window + (0 if self._match_border else sum(self._border))
        if width <= needed or height <= self._window:
            raise InputError(
                f"the images are {size_text(left)}; with this range and window, "
                f"the sgbm model needs more than {needed} x {self._window}"
            )
        match = self._with_border if self._match_border else self._plain
        found, valid = match(to_grey(left), to_grey(right))
        dense = np.empty_like(found)
        fill_rows(np.maximum(found, self._low), valid, dense, np.empty_like(found))
        return StereoResult(dense, valid.astype(np.float32), valid)

    def reset(self) -> None:
        """There is nothing to forget."""

    def _plain(self, left: Array, right: Array) -> tuple[Array, Array]:
        found = self._matcher.compute(left, right) * np.float32(1 / 16)
        return found, (found >= self._low) & (found < self._high)

    def _with_border(self, left: Array, right: Array) -> tuple[Array, Array]:
        """On widened images. A match in the padding is none, nor is one at the search's start."""
        wide = (
            cv2.copyMakeBorder(view, 0, 0, *self._border, cv2.BORDER_REPLICATE)
            for view in (left, right)
        )
        start, width = self._border[0], left.shape[1]
        found, valid = (each[:, start : start + width] for each in self._plain(*wide))
        target = np.arange(width, dtype=np.float32) - found
        return found.copy(), valid & (found > self._low) & (target >= 0) & (target <= width - 1)


def _sgbm(settings: MatcherSettings) -> cv2.StereoSGBM | cv2.StereoBM:
    penalties = {"P1": int(settings.P1), "P2": int(settings.P2)}
    return cv2.StereoSGBM.create(
        **penalties, disp12MaxDiff=settings.disp12_max_diff, mode=settings.sgbm_mode
    )


def _bm(settings: MatcherSettings) -> cv2.StereoSGBM | cv2.StereoBM:
    for name in ("correlation_window_size", "prefilter_size"):
        if (size := getattr(settings, name)) < 5 or size % 2 == 0:
            raise SettingsError(f"{name} is {size}; BM needs an odd number from 5 up")
    matcher = cv2.StereoBM.create()
    matcher.setPreFilterSize(settings.prefilter_size)
    matcher.setTextureThreshold(settings.texture_threshold)
    return matcher
