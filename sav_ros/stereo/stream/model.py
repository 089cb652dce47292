"""The stream model behind `StereoMatcher`. A preset is the scales at which it sees the images."""

from functools import partial

import numpy as np

from sav_ros.errors import InputError
from sav_ros.images import Array, size_text
from sav_ros.kernels.workers import Workers
from sav_ros.stereo.model import Model
from sav_ros.stereo.result import StereoResult
from sav_ros.stereo.settings import MatcherSettings
from sav_ros.stereo.stream.edges import snapped
from sav_ros.stereo.stream.engines import Engine, onnx_engines, torch_engines
from sav_ros.stereo.stream.scaled import ScaledCascade
from sav_ros.stereo.stream.vote import vote
from sav_ros.stereo.stream.weights import SHIPPED, StreamWeights

SCALES = {
    "fast": [(0.65, 0.6)],
    "balanced": [(1.0, 1.0)],
    "accurate": [(2.0, 1.5), (1.25, 1.25), (1.0, 1.0), (0.66, 0.66)],
}
"""Across and down. A small view bridges blank areas; a large one keeps edges and thin things."""
LEAST_CONFIDENCE = 0.625
MAX_VOLUME = 1e10
"""Width x height x disparities after scaling. The first match holds a fifth of a byte for each."""


class StreamModel(Model):
    """Ready at once: the constructor loads or compiles every kernel."""

    def __init__(self, settings: MatcherSettings, engines: list[Engine] | None = None) -> None:
        self._range = settings.min_disparity, settings.max_disparity
        self._scales = SCALES[settings.preset]
        self._workers = Workers(settings.thread_count)
        # Whole scales side by side lose less to waiting than threads that share each step.
        self._threads_a_scale = max(self._workers.count // min(len(self._scales), 2), 1)
        if engines is None:
            weights = StreamWeights.load(settings.weights or SHIPPED)
            on_cpu = settings.device == "cpu"
            engines = (
                onnx_engines(weights, self._threads_a_scale)
                if on_cpu
                else torch_engines(weights, settings.device)
            )
        self._engines = engines
        self._shape: tuple[int, ...] = ()
        for _ in range(2):
            self.process(*np.zeros((2, 8, 8), np.uint8))
        self.reset()

    def process(self, left: Array, right: Array) -> StereoResult:
        if left.shape[:2] != self._shape:
            self._allocate(left)
        jobs = (partial(each.process, left, right, self._engines) for each in self._cascades)
        found = self._workers.each(*jobs)
        disparity, confidence = found[0]
        if len(found) > 1:
            disparity, confidence = np.empty_like(disparity), np.empty_like(confidence)
            self._workers.split(vote, len(left), *zip(*found, strict=True), disparity, confidence)
        dense = snapped(left, disparity, confidence, LEAST_CONFIDENCE, self._workers)
        return StereoResult(dense, confidence, confidence >= LEAST_CONFIDENCE)

    def set_range(self, low: int, high: int) -> None:
        self._range, self._shape = (low, high), ()

    def reset(self) -> None:
        for each in self._cascades:
            each.forget()

    def _allocate(self, image: Array) -> None:
        shape, count = image.shape[:2], self._range[1] - self._range[0]
        if shape[0] * shape[1] * count * sum(x * x * y for x, y in self._scales) > MAX_VOLUME:
            raise InputError(
                f"{size_text(image)} pixels with {count} disparities is too much for this preset; "
                "take a faster one, a smaller image or a smaller range"
            )
        self._cascades = [
            ScaledCascade(shape, scale, self._range, Workers(self._threads_a_scale))
            for scale in self._scales
        ]
        self._shape = shape
