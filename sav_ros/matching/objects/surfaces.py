"""The surfaces within a box, on a lattice of its pixels. Disparities are NaN where invalid."""

from typing import NamedTuple

import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel

NOISE = 0.5
"""Pixels of disparity by which two samples of one surface may differ."""
COUNT, LEFT, RIGHT, TOP, BOTTOM, DISPARITY = range(6)
"""The columns of `connected`'s table. Bounds count samples, and the disparity is the mean."""

_BESIDE = (3, 6, 9, 13, 18, 25, 35, 50, 70)  # Far enough to cross the shadow of a near object.
_STEEPEST = 4.0  # Metres of depth for each metre across, within one surface.


class Lattice(NamedTuple):
    """The first sample's pixel, and the steps between samples."""

    x: int
    y: int
    across: int
    down: int


@kernel
def in_front(depth: Array, product: float, samples: Array, lattice: Lattice) -> Array:
    """Which samples are nearer than what their row shows beside the box.

    Floor and walls run on through the box, and along a row a plane's disparity is a straight line,
    however the camera is held. `product` is disparity times depth.
    """
    rows, columns = samples.shape
    last, spacing = lattice.x + columns * lattice.across - 1, max(1, lattice.across // 2)
    nearer = np.zeros((rows, columns), np.bool_)
    for i in range(rows):
        row = depth[lattice.y + i * lattice.down]
        left, left_x = _beside(row, product, lattice.x, -spacing)
        right, right_x = _beside(row, product, last, spacing)
        farther, slope = np.fmin(left, right), (right - left) / (right_x - left_x)
        for j in range(columns):
            sample, between = (
                samples[i, j],
                left + slope * (lattice.x + j * lattice.across - left_x),
            )
            behind = sample <= farther + NOISE or abs(sample - between) <= NOISE
            nearer[i, j] = sample > 0 and not behind
    return nearer


@kernel
def _beside(row: Array, product: float, edge: int, spacing: int) -> tuple[float, int]:
    """The median disparity of the first three valid pixels past an edge, and its column.

    Of two it is the farther, and of none NaN.
    """
    first = second = third = (np.inf, edge + spacing)
    for distance in _BESIDE:
        x = edge + distance * spacing
        if 0 <= x < len(row) and 0 < row[x] < np.inf and third[0] == np.inf:
            third = (product / row[x], x)
            if third[0] < second[0]:
                second, third = third, second
            if second[0] < first[0]:
                first, second = second, first
    disparity, x = second if third[0] < np.inf else first
    return disparity if disparity < np.inf else np.nan, x


@kernel
def connected(samples: Array, chosen: Array, lattice: Lattice, focal: float) -> tuple[Array, Array]:
    """Join chosen neighbours whose depths run on from one another.

    Returns each sample's surface, -1 if it was not chosen, and a table with a row a surface.
    """
    rows, columns = samples.shape
    labels, table = np.full((rows, columns), -1), np.empty((samples.size, 6))
    waiting, count = np.empty((samples.size, 2), np.int64), 0
    for seed in range(samples.size):
        i, j = divmod(seed, columns)
        if not chosen[i, j] or labels[i, j] >= 0:
            continue
        labels[i, j], waiting[0, 0], waiting[0, 1] = count, i, j
        left, right, top, bottom, total, done, found = j, j, i, i, 0.0, 0, 1
        while done < found:
            i, j = waiting[done, 0], waiting[done, 1]
            left, right, bottom = min(left, j), max(right, j), max(bottom, i)
            total, done = total + samples[i, j], done + 1
            for v, u in (i, j + 1), (i + 1, j), (i, j - 1), (i - 1, j):
                if 0 <= v < rows and 0 <= u < columns and chosen[v, u] and labels[v, u] < 0:
                    step = lattice.across if v == i else lattice.down
                    slant = _STEEPEST * step / focal * min(samples[i, j], samples[v, u])
                    if abs(samples[i, j] - samples[v, u]) <= NOISE + slant:
                        labels[v, u], waiting[found, 0], waiting[found, 1] = count, v, u
                        found += 1
        row = table[count]
        row[COUNT], row[DISPARITY] = found, total / found
        row[LEFT], row[RIGHT], row[TOP], row[BOTTOM] = left, right, top, bottom
        count += 1
    return labels, table[:count]
