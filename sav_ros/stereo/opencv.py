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
        # OpenCV searches in multiples of 16, and returns sixteenths of a pixel in 16 bits.
        self._low, self._high = settings.min_disparity, settings.max_disparity
        self._count = -((self._low - self._high) // 16) * 16
        if self._low <= -2047 or self._low + self._count >= 2048:
            raise SettingsError(f"the sgbm model cannot search from {self._low} to {self._high}")
        self._window = settings.correlation_window_size
        self._matcher = (_sgbm if settings.stereo_algorithm else _bm)(settings)
        self._matcher.setMinDisparity(self._low)
        self._matcher.setNumDisparities(self._count)
        self._matcher.setBlockSize(self._window)
        self._matcher.setSpeckleWindowSize(settings.speckle_size)
        self._matcher.setSpeckleRange(settings.speckle_range)
        self._matcher.setPreFilterCap(settings.prefilter_cap)
        self._matcher.setUniquenessRatio(int(settings.uniqueness_ratio))

    def process(self, left: Array, right: Array) -> StereoResult:
        height, width = left.shape[:2]
        needed = max(self._low + self._count, 0) - min(self._low, 0) + self._window
        if width <= needed or height <= self._window:
            raise InputError(
                f"the images are {size_text(left)}; with this range and window, "
                f"the sgbm model needs more than {needed} x {self._window}"
            )
        found = self._matcher.compute(to_grey(left), to_grey(right)) * np.float32(1 / 16)
        valid = (found >= self._low) & (found < self._high)
        dense = np.empty_like(found)
        fill_rows(np.maximum(found, self._low), valid, dense, np.empty_like(found))
        return StereoResult(dense, valid.astype(np.float32), valid)

    def reset(self) -> None:
        """There is nothing to forget."""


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
