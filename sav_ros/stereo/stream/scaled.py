"""The cascade on images of any size, seen at a chosen scale."""

import cv2
import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.workers import Workers
from sav_ros.stereo.stream.cascade import LEAST_SIDE, MULTIPLE, Cascade
from sav_ros.stereo.stream.engines import Engine


class ScaledCascade:
    """For images of one `shape`, stretched by `scale`: across, then down."""

    def __init__(
        self,
        shape: tuple[int, ...],
        scale: tuple[float, float],
        search: tuple[int, int],
        workers: Workers,
    ) -> None:
        self._own = shape[1], shape[0]
        width, height = (max(round(a * b), 1) for a, b in zip(self._own, scale, strict=True))
        self._size, self._zoom = (width, height), width / shape[1]
        rows, columns = (max(side + -side % MULTIPLE, LEAST_SIDE) for side in (height, width))
        self._cascade = Cascade(rows, columns, workers)
        self._cascade.search(search[0] * self._zoom, search[1] * self._zoom)

    def process(self, left: Array, right: Array, engines: list[Engine]) -> tuple[Array, Array]:
        """Disparity and confidence, float32, in the images' own pixels, until the next frame."""
        cascade = self._cascade
        cascade.begin(self._fitted(left), self._fitted(right))
        for index, engine in enumerate(engines):
            cascade.answer(index, *(output[0] for output in engine(cascade.ask(index)[None])))
        disparity = self._restored(cascade.disparity)
        if self._zoom != 1:
            disparity = disparity * np.float32(1 / self._zoom)
        return disparity, self._restored(cascade.confidence) * np.float32(1 / 255)

    def forget(self) -> None:
        """Make the next frame a first frame."""
        self._cascade.memory.forget()

    def _fitted(self, image: Array) -> Array:
        """Scaled, and padded below and on the right to the cascade's size."""
        if self._size != self._own:
            method = cv2.INTER_CUBIC if self._zoom > 1 else cv2.INTER_LINEAR
            image = cv2.resize(image, self._size, interpolation=method)
        below, beside = np.subtract(self._cascade.disparity.shape, image.shape[:2]).tolist()
        if below or beside:
            image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
        return image

    def _restored(self, padded: Array) -> Array:
        scaled = padded[: self._size[1], : self._size[0]]
        if self._size == self._own:
            return np.ascontiguousarray(scaled)
        # Nearest, because interpolating across an edge would invent points between two surfaces.
        return cv2.resize(scaled, self._own, interpolation=cv2.INTER_NEAREST_EXACT)
