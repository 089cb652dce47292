"""A recording's frames in any order, a few at a time: their pairs, pictures and depth."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from math import ceil
from threading import Lock

import cv2
import numpy as np

from sav_ros.annotations.frames import NO_PAIR, held_pair
from sav_ros.errors import SavError
from sav_ros.geometry.rectification import Optics
from sav_ros.images import Array
from sav_ros.pipeline.capture import Calibrator
from sav_ros.pipeline.depth import DepthPipeline
from sav_ros.pipeline.held_pair import HeldPair
from sav_ros.pipeline.pairing import LEFT
from sav_ros.pipeline.settings import DepthSettings
from sav_ros.recordings.recording import Recording
from sav_ros.stereo.settings import MAX_RANGE

_HELD = 4
_DEPTH_WIDTH = 1280
"""Wider images are shrunk to this for the depth map. Lengths always use every pixel."""


class Frames:
    """Any thread may ask. Neither a depth map nor a slow seek holds up a pair that is held."""

    def __init__(self, recording: Recording, settings: DepthSettings) -> None:
        self.recording, self._settings = recording, settings
        self._calibrator = Calibrator(settings)
        self._held: dict[int, HeldPair] = {}
        self._reading, self._holding, self._matching = Lock(), Lock(), Lock()
        self._ahead, self._last = ThreadPoolExecutor(1), -1
        self._pipeline: DepthPipeline | None = None

    def pair(self, index: int) -> HeldPair:
        """One frame's images and geometry."""
        if not (pair := self._held.get(index)):
            with self._reading:
                if not (pair := self._held.get(index)):
                    pair = held_pair(self.recording, index, self._calibrator)
                    return self._hold(index, pair)
        return self._hold(index, pair)

    def first_pair(self) -> HeldPair:
        """The first that can be read. A calibration that is missing or wrong is an error."""
        for index in self.recording.indices[:30]:
            with suppress(*NO_PAIR):
                return self.pair(index)
        return self.pair(next(iter(self.recording.indices), 0))

    def visit(self, index: int) -> None:
        """While the user steps through the frames, read the next before it is asked for."""
        step, self._last = index - self._last, index
        if abs(step) == 1:
            self._ahead.submit(self._read_ahead, index, step)

    def picture(self, index: int, side: int) -> bytes:
        """A JPEG of one view as the camera gave it, which is where pixels are marked."""
        image = self.pair(index).images[side]
        stored = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        return cv2.imencode(".jpg", stored, (cv2.IMWRITE_JPEG_QUALITY, 95))[1].tobytes()

    def depth(self, index: int) -> tuple[Array, str]:
        """The left camera's Z over its own image, in float32 metres or NaN; and any warning.

        It comes from this pair alone, so it does not depend on the frames seen before.
        """
        pair = self.pair(index)
        settings = _for_width(self._settings, pair.images[LEFT].shape[1])
        with self._matching:
            if not self._pipeline or self._pipeline.settings != settings:
                self._pipeline = DepthPipeline(settings, False)
            self._pipeline.reset()
            capture = replace(pair.capture, left=pair.images[0], right=pair.images[1])
            (frame,) = self._pipeline.push(capture) + self._pipeline.flush()
        depth, optics = np.ascontiguousarray(frame.points[..., 2]), frame.source.optics
        if optics and not optics.rectified:
            places = _rectified_places(optics, pair.images[LEFT].shape[:2], depth.shape)
            depth = cv2.remap(depth, places, None, cv2.INTER_NEAREST, borderValue=(np.nan,))  # type: ignore[call-overload]
        health = frame.source.health
        return depth, frame.fault or frame.too_near or health.message * health.realign

    def close(self) -> None:
        """Wait for the frame that is being read."""
        self._ahead.shutdown()

    def _hold(self, index: int, pair: HeldPair) -> HeldPair:
        with self._holding:
            others = [item for item in self._held.items() if item[0] != index]
            self._held = dict([*others, (index, pair)][-_HELD:])
        return pair

    def _read_ahead(self, index: int, step: int) -> None:
        if index == self._last:
            with suppress(SavError):
                self.pair(index + step)


def _for_width(settings: DepthSettings, width: int) -> DepthSettings:
    """What is measured is often very near, so by default half the width is searched."""
    downscale = max(settings.downscale, width / _DEPTH_WIDTH)
    searched = settings.disparity_range or min(16 * ceil(width / downscale / 32), MAX_RANGE)
    return replace(settings, downscale=downscale, disparity_range=searched)


@lru_cache(1)
def _rectified_places(optics: Optics, full: tuple[int, int], shape: tuple[int, int]) -> Array:
    """For each pixel of the raw image shrunk to `shape`, where it lies in the depth map."""
    scale = np.divide(full, shape)[::-1]
    pixels = (np.mgrid[: shape[0], : shape[1]][::-1].reshape(2, -1).T + 0.5) * scale - 0.5
    places = (optics.to_rectified(LEFT, pixels) + 0.5) / scale - 0.5
    return np.nan_to_num(places, nan=-1).clip(-1, 2**14).reshape(*shape, 2).astype(np.float32)
