"""The settings to launch with: a range that fits the scene, and a model that holds the rate."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, log10
from pathlib import Path
from statistics import median
from typing import Any

import yaml

from sav_ros.errors import SavError
from sav_ros.evaluation.comparison import Scored
from sav_ros.evaluation.methods import PRESETS, is_topic, settings_of
from sav_ros.pipeline.depth import DepthPipeline
from sav_ros.pipeline.preparation import Rectified
from sav_ros.pipeline.settings import DepthSettings
from sav_ros.recordings.settings import OfflineSettings
from sav_ros.stereo.settings import MAX_RANGE

HEADER = "# Written by sav eval.\n"
BUDGET = 0.8
"""The share of a frame's time that depth may take. The rest is for messages and for the robot."""
_MARGIN = 1.25  # on the largest disparity seen
_LEAST_RANGE, _MOST_RANGE = 0.03, 0.5  # of the width
_DOWNSCALES = 1.5, 2.0, 3.0, 4.0, 6.0
_TRIAL_PAIRS = 6
_HOPELESS = 2.5  # times the budget
_PATHS = "calibration", "right_calibration", "weights"


@dataclass(frozen=True)
class Tuned:
    """What params.yaml holds."""

    method: str
    """As `-m` takes it. It may be a quicker one than any that was scored."""
    settings: DepthSettings
    milliseconds: float | None
    """From a decoded pair to its disparity; None if it was not timed."""

    def parameters(self) -> dict[str, Any]:
        """Those that are not at their defaults, and the model always."""
        usual, values = DepthSettings().values(), self.settings.values()
        always = {"model", "preset"} if self.settings.model == "stream" else {"model"}
        return {
            name: str(Path(value).absolute()) if name in _PATHS else value
            for name, value in values.items()
            if value != usual[name] or name in always
        }

    def file(self) -> str:
        """For the `params_file` of the launch files."""
        text = yaml.safe_dump({"/**": {"ros__parameters": self.parameters()}}, sort_keys=False)
        return f"{HEADER}# ros2 launch sav_ros stereo.launch.py params_file:=params.yaml\n{text}"


class Tuner:
    """It keeps a few consecutive pairs, and times candidates on them afterwards."""

    def __init__(self, settings: OfflineSettings) -> None:
        self._base = settings.part(DepthSettings)
        self._pairs: list[Rectified] = []

    def add(self, scored: Scored) -> None:
        """Keep the pair if it is needed."""
        if len(self._pairs) < _TRIAL_PAIRS and scored.pair.health.usable:
            self._pairs = [*self._pairs[: _TRIAL_PAIRS * bool(scored.step)], scored.pair]

    def tune(
        self, times: Mapping[str, float | None], nearest: float, rate: float | None
    ) -> Tuned | None:
        """The first candidate that holds `rate`, or else the quickest. None without usable pairs.

        `times` has each scored method's milliseconds, the best method first. `nearest` is the
        largest disparity seen, as a share of the width.
        """
        if not self._pairs:
            return None
        tried: list[Tuned] = []
        for method in self._candidates(times, rate):
            settings = self._fitted(settings_of(method, self._base), nearest)
            if not rate:
                return Tuned(method, settings, None)
            try:
                spent = self._milliseconds(settings, 1000 * BUDGET / rate)
            except SavError:  # such as a fitted range that is more than this candidate can search
                continue
            tried.append(Tuned(method, settings, spent))
            if spent <= 1000 * BUDGET / rate:
                return tried[-1]
        return min(tried, key=lambda each: each.milliseconds or 0, default=None)

    def _candidates(self, times: Mapping[str, float | None], rate: float | None) -> Iterator[str]:
        """The best first. A quicker stream model errs less than OpenCV does, so it comes next."""
        for method in (*(name for name in times if not is_topic(name)), "balanced"):
            settings, spent = settings_of(method, self._base), times.get(method)
            if not (rate and spent and spent > _HOPELESS * 1000 * BUDGET / rate):
                yield method
            if settings.model == "stream":
                yield from _quicker(settings, self._base)
                return

    def _fitted(self, settings: DepthSettings, nearest: float) -> DepthSettings:
        if not nearest:
            return settings
        pair, share = self._pairs[0], min(max(nearest * _MARGIN, _LEAST_RANGE), _MOST_RANGE)
        width = pair.full_left.shape[1]
        # With room for the spare pixels, and the rounding, that min_depth brings.
        most = min(share * width, (0.85 * MAX_RANGE + settings.min_disparity) * settings.downscale)
        if pair.optics is None:
            count = ceil(most / settings.downscale) - settings.min_disparity
            return replace(settings, disparity_range=min(16 * ceil(max(count, 1) / 16), MAX_RANGE))
        depth = pair.optics.projection.fx * pair.optics.projection.baseline / most
        digits = 1 - floor(log10(depth))
        depth = min(round(floor(depth * 10**digits) / 10**digits, digits), 1000)
        # A user who asked to see nearer things knows of some that this recording lacks.
        depth = min(depth, settings.min_depth or depth)
        return replace(settings, min_depth=float(depth), disparity_range=0)

    def _milliseconds(self, settings: DepthSettings, budget: float) -> float:
        pipeline, spent = DepthPipeline(settings, live=True), []
        captures = [pair.capture for pair in self._pairs]
        # The first is not timed, since it sets the matcher up.
        captures += [replace(captures[0], stamp=captures[0].stamp + 1)] * (len(captures) == 1)
        for index, capture in enumerate(captures):
            start = time.perf_counter()
            pipeline.push(capture)
            spent.append(1000 * (time.perf_counter() - start))
            if index >= 2 and min(spent) > _HOPELESS * budget:
                break
        return median(spent[1:])


def _quicker(settings: DepthSettings, base: DepthSettings) -> Sequence[str]:
    """The same weights in each quicker preset, and then on smaller and smaller images."""
    kept = ("weights", "device", "threads", "correct_rows")
    own = "".join(
        f",{name}={value}"
        for name in kept
        if (value := getattr(settings, name)) != getattr(base, name)
    )
    same = f",downscale={settings.downscale:g}" * (settings.downscale != base.downscale)
    presets = [name + own + same for name in PRESETS[PRESETS.index(settings.preset) + 1 :]]
    factors = (factor for factor in _DOWNSCALES if factor > settings.downscale)
    return presets + [f"fast{own},downscale={factor:g}" for factor in factors]
