"""Captures in, depth out: the one path that topics, bags and folders all take."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import chain, groupby
from math import ceil, floor

import cv2
import numpy as np

from sav_ros.errors import CalibrationError, SettingsError
from sav_ros.geometry.clouds import Projection
from sav_ros.matching.rig_health import realigned
from sav_ros.pipeline.capture import Calibrator, Capture
from sav_ros.pipeline.frame import DepthFrame, Rectified
from sav_ros.pipeline.rig_watch import RigWatch
from sav_ros.pipeline.settings import DepthSettings
from sav_ros.stereo.matcher import StereoMatcher
from sav_ros.stereo.result import StereoResult
from sav_ros.stereo.settings import MAX_RANGE, ModelSettings

LONG_GAP = 10**9
"""Nanoseconds between stamps after which the last frame is no guide to the next."""
_NOMINAL_STEP = 10**9 // 30


class DepthPipeline:
    """One stream. It starts afresh on a jump in time, a long gap, a new size or calibration."""

    def __init__(self, settings: DepthSettings, live: bool = False) -> None:
        self.settings = settings
        self._calibrator = Calibrator(settings)
        self._watch = RigWatch(settings.correct_rows, live)
        # Made now with a stand-in range, so that bad weights and compiling come before any frame.
        self._matcher = self._matcher_for(0, 128)
        self._waiting: deque[Rectified] = deque()
        self._geometry: object = None
        self._stamp, self._run = 0, 0
        self._pushed: tuple[int, bool] | None = None

    def push(self, capture: Capture) -> list[DepthFrame]:
        """Add a live capture, and get the frames now ready. Only the paper model holds any back."""
        pair = self._rectified(capture)
        frames = []
        if self._stretch(pair) != self._pushed:
            frames = self.flush()
            self._begin(pair)
            self._pushed = self._stretch(pair)
        if not pair.health.usable:
            return [*frames, _nothing(pair)]
        results = self._matcher.push(pair.left, pair.right)
        self._waiting.append(pair)
        return frames + self._frames(results)

    def flush(self) -> list[DepthFrame]:
        """The frames that `push` still owes."""
        return self._frames(self._matcher.flush())

    def reset(self) -> None:
        """Let the next capture start afresh."""
        self._geometry = None

    def run(self, captures: Iterable[Capture]) -> Iterator[DepthFrame]:
        """One frame a capture of a recording, lazily. The paper model sees ahead here."""
        self.reset()
        for (_, usable), stretch in groupby(map(self._rectified, captures), self._stretch):
            yield from self._clip(stretch) if usable else map(_nothing, stretch)

    def _clip(self, stretch: Iterator[Rectified]) -> Iterator[DepthFrame]:
        first = next(stretch)
        self._begin(first)

        def images() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for pair in chain([first], stretch):
                self._waiting.append(pair)
                yield pair.left, pair.right

        for result in self._matcher.process_clip(images()):
            yield from self._frames([result])

    def _frames(self, results: list[StereoResult]) -> list[DepthFrame]:
        return [DepthFrame(self._waiting.popleft(), result) for result in results]

    def _stretch(self, pair: Rectified) -> tuple[int, bool]:
        """The same for the newest pair as for the one before, if memory may carry over."""
        return self._run, pair.health.usable

    def _begin(self, pair: Rectified) -> None:
        shift = pair.projection.infinity_shift if pair.projection else 0
        low, high = floor(pair.limits[0] + shift), floor(pair.limits[1] + shift)
        if (low, high) != (
            self._matcher.settings.min_disparity,
            self._matcher.settings.max_disparity,
        ):
            self._matcher = self._matcher_for(low, high)
        self._matcher.reset()
        self._waiting.clear()

    def _matcher_for(self, low: int, high: int) -> StereoMatcher:
        chosen = asdict(self.settings.part(ModelSettings))
        return StereoMatcher(**chosen | {"min_disparity": low, "max_disparity": high})

    def _rectified(self, capture: Capture) -> Rectified:
        left, right = capture.images()
        height, width = left.shape[:2]
        optics, projection = self._calibrator.optics(capture, (width, height)), None
        size = (max(round(side / self.settings.downscale), 1) for side in (width, height))
        across, down = size
        if optics:
            left, right = optics.rectifiers[0](left), optics.rectifiers[1](right)
            projection = optics.projection.scaled(across / width, down / height)
        elif capture.raw:
            raise CalibrationError("raw images need a calibration to rectify them; there is none")
        full_left = left
        if (across, down) != (width, height):
            left, right = (
                cv2.resize(x, (across, down), interpolation=cv2.INTER_AREA) for x in (left, right)
            )
        limits = self._limits(across, projection)

        stamp = self._stamp + _NOMINAL_STEP if capture.stamp is None else capture.stamp
        geometry = optics, width, height
        if geometry != self._geometry:
            self._watch.reset()
        if geometry != self._geometry or not 0 < stamp - self._stamp <= LONG_GAP:
            self._run += 1
        self._geometry, self._stamp = geometry, stamp
        # A negative min_disparity says that matches beyond infinity are expected, and no swap.
        shift = (projection.infinity_shift if projection else 0) + min(limits[0], 0)
        health = self._watch.reading(left, right, shift, stamp)
        if health.realign:
            right = realigned(right, health)
        return Rectified(capture, left, right, full_left, optics, projection, limits, health)

    def _limits(self, width: int, projection: Projection | None) -> tuple[int, int]:
        low, nearest = self.settings.min_disparity, self.settings.min_depth
        count = self.settings.disparity_range or min(16 * ceil(width / 80), MAX_RANGE)
        if nearest:
            if projection is None:
                raise CalibrationError("min_depth needs a calibration, and there is none")
            # The matcher distrusts the last few pixels of its range, so it gets some to spare.
            count = ceil(projection.fx * projection.baseline / nearest) + 6 - low
            if not 0 < count <= MAX_RANGE:
                raise SettingsError(
                    f"min_depth {nearest} m needs {count} disparities; 1 to {MAX_RANGE} are possible"
                )
        return low, low + count


def _nothing(pair: Rectified) -> DepthFrame:
    zeros = np.zeros(pair.left.shape[:2], np.float32)
    return DepthFrame(pair, StereoResult(zeros, zeros, zeros > 0))
