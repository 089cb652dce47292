"""Working memory that the steps of a frame use in turn."""

from math import prod
from typing import Any

import numpy as np

from sav_ros.images import Array

_LINE = 64


class Scratch:
    """Sharing one block keeps the process small, and more of its work in the cache."""

    def __init__(self) -> None:
        self._block = aligned((0,))

    def lend(self, *wanted: tuple[tuple[int, ...], Any]) -> list[Array]:
        """An array for each (shape, dtype), which holds its values until the next call."""
        sizes = [prod(shape) * np.dtype(dtype).itemsize for shape, dtype in wanted]
        spans = [size + -size % _LINE for size in sizes]
        if sum(spans) > len(self._block):
            self._block = aligned((sum(spans),))
        return [
            np.ndarray(shape, dtype, self._block, sum(spans[:i]))
            for i, (shape, dtype) in enumerate(wanted)
        ]


def aligned(shape: tuple[int, ...]) -> Array:
    """Zero bytes that start on a cache line: a vector that straddles two costs two accesses.

    Spare bytes follow, so that a look-up may read the last element together with its neighbour.
    """
    memory = np.zeros(prod(shape) + 2 * _LINE, np.uint8)
    return np.ndarray(shape, np.uint8, memory, -memory.ctypes.data % _LINE)
