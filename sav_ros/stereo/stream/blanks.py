"""Blank areas, each of which is judged as a whole.

The network sees a blank wall a piece at a time, and can be sure that the piece beside a thing lies
at that thing's depth. But nothing tells that piece from the rest of the wall, which it doubts.
"""

import cv2
import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel

_CELL = 4
_AROUND = np.ones((3, 3), np.uint8)
_FLAT = 7
"""Grey levels that the cells around a blank one may span."""
_LEAST_CELLS = 100
_DOUBTED = 140
"""An area's mean confidence, in counts, under which none of it is trusted."""


class BlankAreas:
    """Those of one image, given at a quarter size."""

    def __init__(self, quarter: Array) -> None:
        flat = cv2.morphologyEx(quarter, cv2.MORPH_GRADIENT, _AROUND) < _FLAT
        self._count, self._labels = cv2.connectedComponents(flat.view(np.uint8), connectivity=4)

    def limit(self, confidence: Array) -> None:
        """Lower a full-size uint8 `confidence` to its mean in each area that is mostly doubted."""
        limits = _limits(self._labels, self._count, confidence)
        # An area's rim is not flat, since it sees the edge beyond.
        _lower(confidence, cv2.erode(limits, _AROUND))


@kernel
def _limits(labels: Array, count: int, confidence: Array) -> Array:
    cells, sums = np.zeros(count, np.int64), np.zeros(count, np.int64)
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            cells[labels[y, x]] += 1
            sums[labels[y, x]] += confidence[_CELL * y + _CELL // 2, _CELL * x + _CELL // 2]
    means = np.full(count, 255, np.uint8)
    for label in range(1, count):
        if cells[label] > _LEAST_CELLS and sums[label] < _DOUBTED * cells[label]:
            means[label] = sums[label] // cells[label]
    return means[labels.ravel()].reshape(height, width)


@kernel
def _lower(confidence: Array, limits: Array) -> None:
    words = np.empty(limits.shape[1], np.uint32)
    widened = words.view(np.uint8)
    for y in range(len(limits)):
        for x in range(len(words)):
            words[x] = limits[y, x] * 0x01010101
        for row in confidence[_CELL * y : _CELL * (y + 1)]:
            for x in range(len(row)):
                row[x] = min(row[x], widened[x])
