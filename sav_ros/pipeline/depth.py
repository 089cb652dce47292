"""Prepared pairs in, depth out: the one path that topics, bags and folders all take."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from math import floor

import numpy as np

from sav_ros.pipeline.capture import Capture
from sav_ros.pipeline.frame import DepthFrame
from sav_ros.pipeline.preparation import Preparer, Rectified
from sav_ros.pipeline.regions import BodyMask
from sav_ros.pipeline.settings import DepthSettings
from sav_ros.stereo.matcher import StereoMatcher
from sav_ros.stereo.model import Pair
from sav_ros.stereo.result import StereoResult
from sav_ros.stereo.settings import ModelSettings


class DepthStream:
    """One model on one stream. Its memory starts afresh with each stretch of pairs."""

    def __init__(self, settings: DepthSettings) -> None:
        self._min_confidence = settings.min_confidence
        self._body = BodyMask(settings.body_mask) if settings.body_mask else None
        # Loaded once and now, so that bad weights and compiling come before any frame.
        self._matcher = StereoMatcher(**settings.part(ModelSettings).values())
        self._waiting: deque[Rectified] = deque()
        self._stretch: object = None

    def push(self, pair: Rectified) -> list[DepthFrame]:
        """Add a live pair, and get the frames now ready. Only the paper model holds any back."""
        frames = []
        if pair.stretch != self._stretch:
            frames = self.flush()
            self._begin(pair)
        if not pair.health.usable:
            return [*frames, _nothing(pair)]
        results = self._matcher.push(pair.left, pair.right)
        self._waiting.append(pair)
        return frames + self._frames(results)

    def flush(self) -> list[DepthFrame]:
        """The frames that `push` still owes."""
        return self._frames(self._matcher.flush())

    def run(self, pairs: Iterable[Rectified]) -> Iterator[DepthFrame]:
        """One frame a pair of a recording, lazily. The paper model sees ahead here."""
        for (_, usable), stretch in groupby(pairs, lambda pair: pair.stretch):
            yield from (self._clip if usable else _nothing_for)(stretch)

    def _clip(self, stretch: Iterator[Rectified]) -> Iterator[DepthFrame]:
        first = next(stretch)
        self._begin(first)

        def images() -> Iterator[Pair]:
            for pair in chain([first], stretch):
                self._waiting.append(pair)
                yield pair.left, pair.right

        for result in self._matcher.process_clip(images()):
            yield from self._frames([result])

    def _frames(self, results: list[StereoResult]) -> list[DepthFrame]:
        pairs = [self._waiting.popleft() for _ in results]
        return [
            DepthFrame(
                pair, result, self._min_confidence, self._body.of(pair) if self._body else None
            )
            for pair, result in zip(pairs, results, strict=True)
        ]

    def _begin(self, pair: Rectified) -> None:
        low, high = (floor(limit + pair.infinity_shift) for limit in pair.limits)
        held = self._matcher.settings
        if (low, high) != (held.min_disparity, held.max_disparity):
            self._matcher.set_range(low, high)
        self._matcher.reset()
        self._waiting.clear()
        self._stretch = pair.stretch


class DepthPipeline:
    """Captures in, frames out, one at a time: what `stereo_node` and `DepthCamera` both run."""

    def __init__(self, settings: DepthSettings, live: bool) -> None:
        """If `live`, no frame waits for a check of the rig."""
        self.settings = settings
        self._prepare, self._stream = Preparer(settings, live), DepthStream(settings)

    def push(self, capture: Capture) -> list[DepthFrame]:
        """The frames that this capture completes."""
        return self._stream.push(self._prepare(capture))

    def flush(self) -> list[DepthFrame]:
        """The frames that `push` still owes."""
        return self._stream.flush()

    def reset(self) -> None:
        """Let the next capture start afresh. Any thread may call this."""
        self._prepare.reset()


def _nothing(pair: Rectified) -> DepthFrame:
    zeros = np.zeros(pair.left.shape[:2], np.float32)
    return DepthFrame(pair, StereoResult(zeros, zeros, zeros > 0))


def _nothing_for(stretch: Iterator[Rectified]) -> Iterator[DepthFrame]:
    return map(_nothing, stretch)
