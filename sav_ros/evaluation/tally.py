"""A recording's figures, summed as they come, in memory that does not grow with its length."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from math import ceil, isfinite
from statistics import median
from typing import Any

from sav_ros.evaluation.comparison import Scored
from sav_ros.evaluation.figures import FIGURES, NO_DEPTH

PLOTTED = "bad2", "epe", "tepe", "density", "inconsistency", "wobble", "photometric", "flicker"
_MAX_POINTS = 400


class _Means:
    def __init__(self) -> None:
        self._sums: dict[str, float] = defaultdict(float)
        self._counts = Counter[str]()

    def add(self, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            self._sums[name] += value
            self._counts[name] += 1

    def get(self, name: str) -> float | None:
        return self._sums[name] / self._counts[name] if self._counts[name] else None

    def count(self, name: str) -> int:
        return self._counts[name]


class Tally:
    """Every figure is the mean of the frames that have it."""

    def __init__(self, methods: Sequence[str], expected: int) -> None:
        self.frames = self.truth_frames = 0
        self._stride = max(ceil(expected / _MAX_POINTS), 1)
        self._whole = {method: _Means() for method in methods}
        self._points: list[tuple[float, dict[str, _Means]]] = []
        self._health, self._first, self._gaps, self._stopped = _Means(), 0, 0, 0
        self._worst_rows, self._empty = 0.0, Counter[str]()
        self._steps: deque[int] = deque(maxlen=_MAX_POINTS)

    def add(self, scored: Scored) -> None:
        """Count one frame."""
        if not self.frames:
            self._first = scored.pair.capture.stamp
        if self.frames % self._stride == 0:
            self._points.append((self.seconds(scored), {name: _Means() for name in self._whole}))
        self.frames += 1
        self.truth_frames += scored.truth is not None
        for method, figures in scored.figures.items():
            self._whole[method].add(figures)
            self._empty[method] += figures["density"] < NO_DEPTH
            self._points[-1][1][method].add({k: figures[k] for k in PLOTTED if k in figures})
        reading = scored.pair.health
        self._gaps += scored.after_gap
        self._stopped += not reading.usable
        if scored.step:
            self._health.add({"step": scored.step})
            self._steps.append(scored.step)
        if isfinite(reading.misalignment_px):
            self._health.add({"rows": reading.misalignment_px})
            self._worst_rows = max(self._worst_rows, reading.misalignment_px)

    def seconds(self, scored: Scored) -> float:
        """Since the first frame."""
        return (scored.pair.capture.stamp - self._first) / 1e9

    def methods(self) -> dict[str, dict[str, float | None]]:
        """Each method's figures, None where it has none, and the frames that it was scored on."""
        return {
            method: {"frames": means.count("density"), "frames_without_depth": self._empty[method]}
            | {name: means.get(name) for name in FIGURES}
            for method, means in self._whole.items()
        }

    def measured_frames(self) -> dict[str, dict[str, int]]:
        """For each method, the number of frames behind each figure that it has."""
        return {
            method: {name: means.count(name) for name in FIGURES if means.count(name)}
            for method, means in self._whole.items()
        }

    def usual_rate(self) -> float | None:
        """The camera's pairs a second, which frames missing from the recording do not lower."""
        return 1e9 / median(self._steps) if self._steps else None

    def timeline(self) -> dict[str, Any]:
        """Means over equal runs of frames, and when each run begins."""
        curves = {
            method: {
                name: [means[method].get(name) for _, means in self._points] for name in PLOTTED
            }
            for method in self._whole
        }
        return {"seconds": [seconds for seconds, _ in self._points], "methods": curves}

    def health(self) -> dict[str, float | None]:
        """What the pairs themselves show of the camera."""
        step, rows = self._health.get("step"), self._health.get("rows")
        return {
            "pair_rate_hz": 1e9 / step if step else None,
            "gaps": self._gaps,
            "row_misalignment_px": rows,
            "largest_row_misalignment_px": None if rows is None else self._worst_rows,
            "pairs_stopped_by_rig": self._stopped,
        }
