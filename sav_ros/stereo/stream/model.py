"""The stream model behind `StereoMatcher`. A preset is the scales at which it sees the images."""

from dataclasses import replace
from functools import partial

import numpy as np

from sav_ros.errors import InputError
from sav_ros.images import Array, size_text
from sav_ros.kernels.workers import Workers
from sav_ros.stereo.model import Model
from sav_ros.stereo.result import StereoResult
from sav_ros.stereo.settings import MatcherSettings
from sav_ros.stereo.stream.cascade import REFINED
from sav_ros.stereo.stream.edges import snapped
from sav_ros.stereo.stream.engines import Engine, onnx_engines, torch_engines
from sav_ros.stereo.stream.scaled import LEAST_CONFIDENCE, Scale, ScaledCascade
from sav_ros.stereo.stream.vote import vote
from sav_ros.stereo.stream.weights import SHIPPED, StreamWeights

SCALES = {
    "fast": [Scale(0.75, 0.6, REFINED, caution=1.0)],
    "balanced": [Scale(1.0, 1.0, REFINED)],
    "accurate": [Scale(1.5, 1.13, 0.42), Scale(1.0, 1.2, 0.42), Scale(0.75, 0.66, 0.42)],
}
"""A small view bridges blank areas; a large one keeps edges and thin things."""
MAX_VOLUME = 1e10
"""Width x height x disparities after scaling. The first match holds a fifth of a byte for each."""


class StreamModel(Model):
    """Ready at once: the constructor loads or compiles every kernel."""

    def __init__(
        self,
        settings: MatcherSettings,
        weights: StreamWeights | None = None,
        engines: list[Engine] | None = None,
    ) -> None:
        self._range = settings.min_disparity, settings.max_disparity
        self._scales = SCALES[settings.preset]
        self._workers = Workers(settings.thread_count)
        # Whole scales side by side lose less to waiting than threads that share each step.
        self._threads_a_scale = max(self._workers.count // min(len(self._scales), 2), 1)
        weights = weights or StreamWeights.load(settings.weights or SHIPPED)
        self._stages = weights.stages
        self._snaps = settings.preset != "fast"  # since it changes only invalid pixels
        if engines is None and settings.device == "cpu":
            engines = onnx_engines(weights, self._threads_a_scale)
        elif engines is None:
            engines = torch_engines(weights, settings.device)
        self._engines = engines
        self._shape: tuple[int, ...] = ()
        for _ in range(2):
            self.process(*[np.eye(8, dtype=np.uint8) * 255] * 2)
        self.reset()

    def process(self, left: Array, right: Array) -> StereoResult:
        if left.shape[:2] != self._shape:
            self._allocate(left)
        jobs = (partial(each.process, left, right, self._engines) for each in self._cascades)
        found = self._workers.each(*jobs)
        result = found[0] if len(found) == 1 else self._voted(found)
        if not self._snaps:
            return result
        maps = result.disparity, result.confidence
        return replace(result, disparity=snapped(left, *maps, LEAST_CONFIDENCE, self._workers))

    def set_range(self, low: int, high: int) -> None:
        self._range, self._shape = (low, high), ()

    def reset(self) -> None:
        for each in self._cascades:
            each.forget()

    def _voted(self, found: list[StereoResult]) -> StereoResult:
        disparities, confidences = zip(*((r.disparity, r.confidence) for r in found), strict=True)
        disparity, confidence = np.empty_like(disparities[0]), np.empty_like(confidences[0])
        self._workers.split(vote, len(disparity), disparities, confidences, disparity, confidence)
        return StereoResult(disparity, confidence, confidence >= LEAST_CONFIDENCE)

    def _allocate(self, image: Array) -> None:
        shape, count = image.shape[:2], self._range[1] - self._range[0]
        work = sum(scale.across**2 * scale.down for scale in self._scales)
        if shape[0] * shape[1] * count * work > MAX_VOLUME:
            raise InputError(
                f"{size_text(image)} pixels with {count} disparities is too much for this preset; "
                "take a faster one, a smaller image or a smaller range"
            )
        self._cascades = [
            ScaledCascade(shape, scale, self._stages, self._range, Workers(self._threads_a_scale))
            for scale in self._scales
        ]
        self._shape = shape
