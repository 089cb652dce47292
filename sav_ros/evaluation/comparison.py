"""Running several methods over one recording, in step, and scoring every frame."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import TypeVar

import numpy as np

from sav_ros.evaluation import metrics
from sav_ros.evaluation.methods import is_topic, settings_of
from sav_ros.evaluation.metrics import Estimate, Figures
from sav_ros.images import Array, to_grey
from sav_ros.pipeline.depth import DepthStream
from sav_ros.pipeline.preparation import Rectified
from sav_ros.recordings.recording import TRUTH, Recording, Sample
from sav_ros.recordings.settings import OfflineSettings

T = TypeVar("T")
_GAP = 1.5
"""A step between stamps of this many usual steps means that a frame is missing."""


@dataclass
class Scored:
    """One pair. A topic that has no message for it is absent from both dictionaries."""

    sample: Sample
    pair: Rectified
    truth: Array | None
    estimates: dict[str, Estimate]
    """At the size of `pair.full_left`, as the truth is."""
    figures: dict[str, Figures]
    step: int
    """Nanoseconds since the last pair; 0 if this one starts afresh."""
    after_gap: bool

    @cached_property
    def grey(self) -> Array:
        """The left image at the matched size."""
        return to_grey(self.pair.left)


def compare(
    recording: Recording, methods: Sequence[str], settings: OfflineSettings
) -> Iterator[Scored]:
    """The recording must have been opened with each topic of `methods` as a map of that name."""
    models = {m: DepthStream(settings_of(m, settings)) for m in methods if not is_topic(m)}
    own, *feeds = _shared(recording.prepared(settings), 1 + len(models))
    runs = {
        name: model.run(pair for _, pair in feed)
        for (name, model), feed in zip(models.items(), feeds, strict=True)
    }
    before: Scored | None = None
    steps: deque[int] = deque(maxlen=15)
    for sample, pair in own:
        follows = before is not None and before.pair.stretch == pair.stretch
        step = pair.capture.stamp - before.pair.capture.stamp if before and follows else 0
        steps.extend([step] * follows)
        truth = sample.maps[TRUTH]().disparity(pair) if TRUTH in sample.maps else None
        now = Scored(sample, pair, truth, {}, {}, step, follows and step > _GAP * median(steps))
        for name in methods:
            if name in runs:
                start, frame = time.perf_counter(), next(runs[name])
                spent = 1000 * (time.perf_counter() - start)
                # A stretch's first frame also pays for setting the matcher up.
                now.figures[name] = (
                    {"milliseconds": spent} if follows and pair.health.usable else {}
                )
                now.estimates[name] = Estimate(frame.disparity, frame.valid).sized_like(
                    pair.full_left
                )
            elif name in sample.maps:
                now.figures[name] = {}
                now.estimates[name] = Estimate.filled(sample.maps[name]().disparity(pair))
        _score(now)
        if before and follows and not now.after_gap:
            _score_change(before, now)
        yield now
        before = now


def _score(now: Scored) -> None:
    pair, right = now.pair, to_grey(now.pair.right)
    for name, found in now.estimates.items():
        figures, small = now.figures[name], found.sized_like(pair.left)
        figures["density"] = float(100 * np.count_nonzero(found.valid) / found.valid.size)
        figures |= metrics.photometric_errors(small, now.grey, right, pair.infinity_shift)
        if now.truth is not None:
            figures |= metrics.errors(found, now.truth)
            if pair.optics:
                camera = pair.optics.projection
                figures |= metrics.depth_errors(found, now.truth, camera.fx * camera.baseline)


def _score_change(before: Scored, now: Scored) -> None:
    still = metrics.still_pixels(to_grey(before.pair.full_left), to_grey(now.pair.full_left))
    for name in now.estimates.keys() & before.estimates.keys():
        both = before.estimates[name], now.estimates[name]
        now.figures[name] |= metrics.flicker(*both, still)
        if now.truth is not None and before.truth is not None:
            now.figures[name] |= metrics.temporal_errors(*both, before.truth, now.truth)


def _shared(items: Iterator[T], count: int) -> list[Iterator[T]]:
    """Like itertools.tee, which would keep 57 pairs of images alive at a time."""
    queues: list[deque[T]] = [deque() for _ in range(count)]

    def reader(own: deque[T]) -> Iterator[T]:
        while True:
            if not own:
                if (item := next(items, None)) is None:
                    return
                for queue in queues:
                    queue.append(item)
            yield own.popleft()

    return list(map(reader, queues))
