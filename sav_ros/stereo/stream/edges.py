"""Moving doubted depth edges onto the image's own edges, at full size."""

import numpy as np
from numpy import float32

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel
from sav_ros.kernels.vectors import (
    Vec,
    first_true,
    load,
    magnitude,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from sav_ros.stereo.stream.cells import CELLS, difference, row_at, to_floats

_SIDE, _STEP = 5, 3
_EDGE = 3.0
"""Pixels of disparity between the neighbours on either side."""
_QUANTILE = 0.6
"""Above the median: the half-size match wears things thin, and too far is the worse guess."""
_ALIKE = 45.0
"""The summed difference in red, green and blue at which a neighbour counts a quarter."""
_LEAST_WEIGHT = 51.0
"""In counts of confidence."""


@inline
def _near_quantile(own: Vec, values: Array, weights: Array, share: Vec) -> Vec:
    """`own`, moved into a range of the values that three halvings close on that weight."""
    low = high = own
    for k in range(0, values.size, CELLS):
        low, high = minimum(low, load(values, k, CELLS)), maximum(high, load(values, k, CELLS))
    for _ in range(3):
        middle, below, under, over = (low + high) * 0.5, splat(0, float32, CELLS), low, high
        for k in range(0, values.size, CELLS):
            value = load(values, k, CELLS)
            lower = value <= middle
            below = where(lower, below + load(weights, k, CELLS), below)
            under = where(lower, maximum(under, value), under)
            over = where(lower, over, minimum(over, value))
        low, high = where(below < share, over, low), where(below < share, high, under)
    return minimum(maximum(own, low), high)


@inline
def _by_edge(disparity: Array, y: int, x: int) -> Vec:
    height, width = disparity.shape
    above, below = max(y - _STEP, 0), min(y + _STEP, height - 1)
    across = row_at(disparity, y, x - _STEP, width) - row_at(disparity, y, x + _STEP, width)
    down = row_at(disparity, above, x, width) - row_at(disparity, below, x, width)
    return maximum(magnitude(across), magnitude(down)) > _EDGE


@kernel
def snap(
    start: int, stop: int, disparity: Array, counts: Array, colours: Array, trusted: float,
    out: Array,
) -> None:  # fmt: skip
    """Copy those rows, with pixels by an edge moved to the surface that their neighbours favour.

    Only pixels with `counts` of confidence under `trusted` move. Neighbours that are sure and look
    alike weigh most. `colours` are RGBA words.
    """
    height, width = disparity.shape
    values, weights = np.empty((_SIDE**2, CELLS), float32), np.empty((_SIDE**2, CELLS), float32)
    for y in range(start, stop):
        for block in range(0, width, CELLS):
            x = min(block, width - CELLS)
            at = y * width + x
            own, doubted = load(disparity, at, CELLS), to_floats(load(counts, at, CELLS)) < trusted
            if (
                first_true(doubted) < CELLS
                and first_true(doubted & _by_edge(disparity, y, x)) < CELLS
            ):
                colour, total = load(colours, at, CELLS), splat(0, float32, CELLS)
                for i in range(_SIDE):
                    row = min(max(y + (i - _SIDE // 2) * _STEP, 0), height - 1)
                    for j in range(_SIDE):
                        column, k = x + (j - _SIDE // 2) * _STEP, (i * _SIDE + j) * CELLS
                        unlike = difference(colour, row_at(colours, row, column, width))
                        unlike = unlike * unlike + _ALIKE**2
                        sure = to_floats(row_at(counts, row, column, width))
                        weight = (sure + _LEAST_WEIGHT) / (unlike * unlike)
                        store(values, k, row_at(disparity, row, column, width))
                        store(weights, k, weight)
                        total = total + weight
                own = where(doubted, _near_quantile(own, values, weights, total * _QUANTILE), own)
            store(out, at, own)
