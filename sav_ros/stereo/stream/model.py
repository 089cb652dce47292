"""The stream model behind `StereoMatcher`. A preset is the scale at which it sees the images."""

import cv2
import numpy as np

from sav_ros.errors import InputError
from sav_ros.images import Array, size_text
from sav_ros.stereo.model import Model
from sav_ros.stereo.result import StereoResult
from sav_ros.stereo.settings import MatcherSettings
from sav_ros.stereo.stream.cascade import LEAST_SIDE, MULTIPLE, Cascade
from sav_ros.stereo.stream.engines import Engine, onnx_engines, torch_engines
from sav_ros.stereo.stream.weights import SHIPPED, StreamWeights
from sav_ros.stereo.stream.workers import Workers

SCALES = {"fast": 0.75, "balanced": 1.0, "accurate": 2.0}
LEAST_CONFIDENCE = 0.7
MAX_VOLUME = 5e9
"""Width x height x disparities after scaling. The first match holds a third of a byte for each."""


class StreamModel(Model):
    """Ready at once: the constructor loads or compiles every kernel."""

    def __init__(self, settings: MatcherSettings, engines: list[Engine] | None = None) -> None:
        self._range = settings.min_disparity, settings.max_disparity
        self._scale = SCALES[settings.preset]
        self._workers = Workers(settings.thread_count)
        if engines is None:
            weights = StreamWeights.load(settings.weights or SHIPPED)
            on_cpu = settings.device == "cpu"
            engines = (
                onnx_engines(weights, self._workers.count)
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
        cascade = self._cascade
        cascade.begin(self._fitted(left), self._fitted(right))
        for index, engine in enumerate(self._engines):
            cascade.answer(index, *(output[0] for output in engine(cascade.ask(index)[None])))
        zoom = np.float32(left.shape[1] / self._size[0])
        confidence = self._restored(cascade.confidence)
        return StereoResult(
            self._restored(cascade.disparity) * zoom,
            confidence * np.float32(1 / 255),
            confidence >= round(255 * LEAST_CONFIDENCE),
        )

    def reset(self) -> None:
        self._cascade.memory.forget()

    def _allocate(self, image: Array) -> None:
        height, width = (max(round(side * self._scale), 1) for side in image.shape[:2])
        low, high = (limit * width / image.shape[1] for limit in self._range)
        if height * width * (high - low) > MAX_VOLUME:
            raise InputError(
                f"{size_text(image)} pixels with {self._range[1] - self._range[0]} disparities is "
                "too much for this preset; take a faster one, a smaller image or a smaller range"
            )
        rows, columns = (max(side + -side % MULTIPLE, LEAST_SIDE) for side in (height, width))
        self._cascade = Cascade(rows, columns, self._workers)
        self._cascade.search(low, high)
        self._shape, self._size = image.shape[:2], (width, height)

    def _fitted(self, image: Array) -> Array:
        """Scaled by the preset, and padded below and on the right to the cascade's size."""
        if self._scale != 1:
            method = cv2.INTER_CUBIC if self._scale > 1 else cv2.INTER_LINEAR
            image = cv2.resize(image, self._size, interpolation=method)
        below, beside = np.subtract(self._cascade.disparity.shape, image.shape[:2]).tolist()
        if below or beside:
            image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
        return image

    def _restored(self, padded: Array) -> Array:
        scaled = padded[: self._size[1], : self._size[0]]
        if self._scale == 1:
            return scaled
        # Nearest, because interpolating across an edge would invent points between two surfaces.
        return cv2.resize(scaled, self._shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
