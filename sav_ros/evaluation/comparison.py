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
from sav_ros.evaluation.figures import NO_DEPTH
from sav_ros.evaluation.glimpse import Glimpse
from sav_ros.evaluation.methods import is_topic, settings_of
from sav_ros.evaluation.metrics import Estimate, Figures
from sav_ros.evaluation.truth_free import TruthFree
from sav_ros.images import Array, to_grey
from sav_ros.pipeline.depth import DepthStream
from sav_ros.pipeline.frame import DepthFrame
from sav_ros.pipeline.preparation import Preparer, Rectified
from sav_ros.pipeline.settings import PairSettings
from sav_ros.recordings.recording import TRUTH, Recording, Sample
from sav_ros.recordings.settings import OfflineSettings

T = TypeVar("T")
_Prepared = tuple[Sample, dict[PairSettings, Rectified]]
_GAP = 1.5
"""A step between stamps of this many usual steps means that a frame is missing."""


@dataclass
class Scored:
    """One pair. A topic that has no message for it is absent from both dictionaries."""

    sample: Sample
    pair: Rectified
    """As the command's own settings prepare it. A method with its own may have matched another."""
    truth: Array | None
    estimates: dict[str, Estimate]
    """At the size of `pair.full_left`, as the truth is."""
    figures: dict[str, Figures]
    step: int
    """Nanoseconds since the last pair; 0 if this one starts afresh."""
    after_gap: bool

    @cached_property
    def grey(self) -> Array:
        """The left image at full size."""
        return to_grey(self.pair.full_left)

    @cached_property
    def glimpse(self) -> Glimpse:
        """For the figures that need no truth."""
        pair = self.pair
        return Glimpse(pair.left, pair.right, self.estimates, pair.infinity_shift, pair.projection)


def compare(
    recording: Recording, methods: Sequence[str], settings: OfflineSettings
) -> Iterator[Scored]:
    """The recording must have been opened with each topic of `methods` as a map of that name."""
    common, truth_free = settings.part(PairSettings), TruthFree(recording.expected)
    models = {name: settings_of(name, settings) for name in methods if not is_topic(name)}
    others = {each.part(PairSettings) for each in models.values()} - {common}
    own, *feeds = _shared(_prepared(recording, common, others), 1 + len(models))
    runs = {
        name: _run(each, feed) for (name, each), feed in zip(models.items(), feeds, strict=True)
    }
    before: Scored | None = None
    steps: deque[int] = deque(maxlen=15)
    has_truth = True
    for sample, pairs in own:
        pair = pairs[common]
        follows = before is not None and before.pair.stretch == pair.stretch
        step = pair.capture.stamp - before.pair.capture.stamp if before and follows else 0
        steps.extend([step] * follows)
        now = Scored(sample, pair, None, {}, {}, step, follows and step > _GAP * median(steps))
        for name in methods:
            if name in runs:
                _match(now, name, runs[name])
            elif name in sample.maps:
                now.figures[name] = {}
                now.estimates[name] = Estimate.filled(sample.maps[name]().disparity(pair))
        if has_truth and TRUTH in sample.maps:
            now.truth = sample.maps[TRUTH]().disparity(pair)
            if author := next(
                (n for n in runs if metrics.is_copy(now.estimates[n], now.truth)), ""
            ):
                recording.note(f"the truth is {author}'s own output, so it was left out")
                now.truth, has_truth = None, False
        _score(now)
        if before and follows and not now.after_gap:
            _score_change(before, now)
        else:
            truth_free.restart()
        if pair.health.usable:
            _add(now, truth_free.add(now.glimpse, pair.full_left.shape[1]))
        yield now
        before = now


def _prepared(
    recording: Recording, common: PairSettings, others: set[PairSettings]
) -> Iterator[_Prepared]:
    preparers = {settings: Preparer(settings) for settings in others}
    for sample, pair in recording.prepared(common):
        yield (
            sample,
            {common: pair} | {key: each(sample.capture) for key, each in preparers.items()},
        )


def _run(settings: OfflineSettings, feed: Iterator[_Prepared]) -> Iterator[DepthFrame]:
    key = settings.part(PairSettings)
    return DepthStream(settings).run(pairs[key] for _, pairs in feed)


def _match(now: Scored, name: str, run: Iterator[DepthFrame]) -> None:
    start, frame = time.perf_counter(), next(run)
    spent = 1000 * (time.perf_counter() - start)
    # A stretch's first frame also pays for setting the matcher up.
    now.figures[name] = {"milliseconds": spent} if now.step and frame.source.health.usable else {}
    now.estimates[name] = Estimate(frame.disparity, frame.valid).sized_like(now.pair.full_left)


def _score(now: Scored) -> None:
    pair, left, right = now.pair, to_grey(now.pair.left), to_grey(now.pair.right)
    for name, found in now.estimates.items():
        figures, small = now.figures[name], found.sized_like(pair.left)
        figures["density"] = float(100 * np.count_nonzero(found.valid) / found.valid.size)
        if figures["density"] >= NO_DEPTH:
            figures |= metrics.photometric_errors(small, left, right, pair.infinity_shift)
        if now.truth is not None:
            figures |= metrics.errors(found, now.truth)
            if pair.optics:
                camera = pair.optics.projection
                figures |= metrics.depth_errors(found, now.truth, camera.fx * camera.baseline)


def _score_change(before: Scored, now: Scored) -> None:
    still = metrics.still_pixels(before.grey, now.grey)
    for name in now.estimates.keys() & before.estimates.keys():
        both = before.estimates[name], now.estimates[name]
        _add(now, {name: metrics.flicker(*both, still)})
        if now.truth is not None and before.truth is not None:
            now.figures[name] |= metrics.temporal_errors(*both, before.truth, now.truth)


def _add(now: Scored, truth_free: dict[str, Figures]) -> None:
    """A map without depth is perfectly steady, and must win nothing by that."""
    for name, figures in truth_free.items():
        if now.figures[name]["density"] >= NO_DEPTH:
            now.figures[name] |= figures
        elif "inconsistency" in figures:
            now.figures[name] |= {"contradicted": 100.0, "inconsistency": 200.0}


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
