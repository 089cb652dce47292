"""The stream model behind `StereoMatcher`. A preset is the scales at which it sees the images."""

import numpy as np

from sav_ros.allocator import widen_heap
from sav_ros.errors import InputError
from sav_ros.images import Array, size_text
from sav_ros.kernels.workers import Workers
from sav_ros.stereo.model import Model
from sav_ros.stereo.result import StereoResult
from sav_ros.stereo.settings import MatcherSettings
from sav_ros.stereo.stream.engines import Engine, onnx_engines, torch_engines
from sav_ros.stereo.stream.scaled import Scale, ScaledCascade
from sav_ros.stereo.stream.vote import voted
from sav_ros.stereo.stream.weights import SHIPPED, StreamWeights

SCALES = {
    "fast": [Scale(0.75, 0.6, caution=1.0)],
    "balanced": [Scale(1.0, 1.0, snaps=True)],
    "accurate": [Scale(1.5, 1.5), Scale(0.66, 1.0), Scale(1.0, 0.5)],
}
"""A large view keeps edges and thin things. A small one bridges blank areas, across or down."""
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
        weights = weights or StreamWeights.load(settings.weights or SHIPPED)
        self._stages = weights.stages
        if engines is None and settings.device == "cpu":
            engines = onnx_engines(weights, self._workers.count)
        elif engines is None:
            engines = torch_engines(weights, settings.device)
        self._engines = engines
        widen_heap()
        self._shape: tuple[int, ...] = ()
        for _ in range(2):
            self.process(*[np.eye(8, dtype=np.uint8) * 255] * 2)
        self.reset()

    def process(self, left: Array, right: Array) -> StereoResult:
        if left.shape[:2] != self._shape:
            self._allocate(left)
        found = [each.process(left, right, self._engines) for each in self._cascades]
        return found[0] if len(found) == 1 else voted(found, self._workers)

    def set_range(self, low: int, high: int) -> None:
        self._range, self._shape = (low, high), ()

    def reset(self) -> None:
        for each in self._cascades:
            each.forget()

    def _allocate(self, image: Array) -> None:
        shape, count = image.shape[:2], self._range[1] - self._range[0]
        work = sum(scale.across**2 * scale.down for scale in self._scales)
        if shape[0] * shape[1] * count * work > MAX_VOLUME:
            raise InputError(
                f"{size_text(image)} pixels with {count} disparities is too much for this preset; "
                "take a faster one, a smaller image or a smaller range"
            )
        self._cascades = [
            ScaledCascade(shape, scale, self._stages, self._range, self._workers)
            for scale in self._scales
        ]
        self._shape = shape
