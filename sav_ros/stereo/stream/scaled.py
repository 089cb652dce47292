"""The cascade on images of any size, seen at a chosen scale."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from sav_ros.images import Array, to_rgba
from sav_ros.kernels.compiling import kernel
from sav_ros.kernels.workers import Workers
from sav_ros.stereo.result import StereoResult
from sav_ros.stereo.stream.cascade import LEAST_SIDE, MULTIPLE, REFINED, Cascade
from sav_ros.stereo.stream.edges import snap
from sav_ros.stereo.stream.engines import Engine
from sav_ros.stereo.stream.layout import Stage
from sav_ros.stereo.stream.parts import Part

LEAST_CONFIDENCE = 0.625


class Scale(NamedTuple):
    """How large a cascade sees the images, and what is done to its result."""

    across: float
    down: float
    caution: float = 0.0
    """0 leaves the confidence and 1 squares it: a small view is sure of things it cannot see."""
    snaps: bool = False
    """Whether invalid pixels by an edge are moved onto the image's own. See `edges`."""


class ScaledCascade:
    """For images of one `shape`."""

    def __init__(
        self,
        shape: tuple[int, ...],
        scale: Scale,
        stages: Sequence[Stage],
        search: tuple[int, int],
        workers: Workers,
    ) -> None:
        self._own = shape[1], shape[0]
        width, height = (max(round(a * b), 1) for a, b in zip(self._own, scale[:2], strict=True))
        self._size, self._zoom = (width, height), width / shape[1]
        rows, columns = (max(side + -side % MULTIPLE, LEAST_SIDE) for side in (height, width))
        refined = REFINED / max(scale.across, 1)  # Edges are a smaller share of an enlarged view.
        self._cascade = Cascade(rows, columns, stages, refined, workers)
        self._workers, self._scale, self._low = workers, scale, float(search[0])
        self._snapped = np.empty((rows, columns), np.float32)
        self._columns, self._rows = (
            ((np.arange(own) + 0.5) * (size / own)).astype(np.uint32)
            for own, size in zip(self._own, self._size, strict=True)
        )
        self._cascade.search(search[0] * self._zoom, search[1] * self._zoom)

    def process(self, left: Array, right: Array, engines: list[Engine]) -> StereoResult:
        """The result in the images' own pixels."""
        cascade, each = self._cascade, self._workers.each
        fitted = self._size == self._own and left.shape[:2] == cascade.maps.disparity.shape
        views = (
            (left, right) if fitted else each(*(partial(self._fitted, x) for x in (left, right)))
        )
        cascade.begin(*views)
        for index, engine in enumerate(engines):
            each(*(partial(self._run, index, engine, part) for part in cascade.parts(index)))
        cascade.finish()
        colours = to_rgba(views[0]).view(np.uint32) if self._scale.snaps else None
        shape = left.shape[:2]
        out = np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape, bool)
        self._workers.split(self._restore, len(left), colours, out)
        return StereoResult(*out)

    def forget(self) -> None:
        """Make the next frame a first frame."""
        self._cascade.memory.forget()

    def _run(self, index: int, engine: Engine, part: Part) -> None:
        question = self._cascade.ask(index, part)
        self._cascade.answer(index, question, *(out[0] for out in engine(question.evidence[None])))

    def _restore(self, start: int, stop: int, colours: Array | None, out: Sequence[Array]) -> None:
        disparity, counts = self._cascade.maps[:2]
        if colours is not None and start < stop:
            rows = int(self._rows[start]), int(self._rows[stop - 1]) + 1
            snap(*rows, disparity, counts, colours, 255 * LEAST_CONFIDENCE, self._snapped)
            disparity = self._snapped
        places, factor = (self._rows, self._columns), 1 / self._zoom
        restore(
            start, stop, disparity, counts, *places, factor, self._low, self._scale.caution, *out
        )

    def _fitted(self, image: Array) -> Array:
        """Scaled, and padded below and on the right to the cascade's size."""
        if self._size != self._own:
            method = cv2.INTER_CUBIC if self._zoom > 1 else cv2.INTER_LINEAR
            image = cv2.resize(image, self._size, interpolation=method)
        below, beside = np.subtract(self._cascade.maps.disparity.shape, image.shape[:2]).tolist()
        if below or beside:
            image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
        return image


@kernel
def restore(
    start: int, stop: int, scaled: Array, counts: Array, rows: Array, columns: Array, factor: float,
    low: float, caution: float, disparity: Array, confidence: Array, valid: Array,
) -> None:  # fmt: skip
    """Fill rows of a result from the cascade's maps, at its nearest `rows` and `columns`.

    Interpolating across an edge would invent points between two surfaces.
    Noise about the search's `low` end is cut off there, or a far thing would lie behind the camera.
    A pixel further below than that has no confidence.
    """
    width = len(columns)
    resized = factor != 1
    values, trust = np.empty(width, np.float32), np.empty(width, np.uint8)
    for y in range(start, stop):
        row, row_counts = scaled[rows[y]], counts[rows[y]]
        if resized:
            if y == start or rows[y] != rows[y - 1]:
                for x in range(width):
                    values[x], trust[x] = row[columns[x]], row_counts[columns[x]]
            row, row_counts = values, trust
        for x in range(width):
            shift = row[x] * np.float32(factor)
            disparity[y, x] = max(shift, np.float32(low))
            chance = np.float32(row_counts[x] * (shift > np.float32(low - 1))) * np.float32(1 / 255)
            confidence[y, x] = chance - np.float32(caution) * chance * (np.float32(1) - chance)
            valid[y, x] = confidence[y, x] >= LEAST_CONFIDENCE
