"""Wide areas that fit two disparities alike, as a tiled wall does: the views cannot decide them.

The first match tries every other pixel, so whichever repeat falls on one of its steps looks the
clear winner, and can convince the network. Here the best two are compared between the steps.
"""

import cv2
import numpy as np
from numpy import float32, uint16

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel
from sav_ros.kernels.vectors import Scalar, item, load, splat, store
from sav_ros.stereo.stream.sgm import SemiGlobalMatch
from sav_ros.stereo.stream.surroundings import LANES, SAME_MINIMUM, least

TILE = 16
"""Pixels a side."""
_WIDE = 11, 11
"""Tiles. A smaller repeat, such as a chessboard, is decided by its outline."""
_LEAST_DIP = 160
_ALIKE_WIDELY, _ALIKE_HERE = 0.65, 0.5


def undecided(match: SemiGlobalMatch, windows: Array) -> Array:
    """bool, a tile each. Every other one of the `window_costs` stands for a tile."""
    weaker, stronger = dips(windows[::2, ::2].copy(), match.first, match.count)
    wide_weaker, wide_stronger = cv2.blur(weaker, _WIDE), cv2.blur(stronger, _WIDE)
    widely = wide_weaker > np.maximum(_ALIKE_WIDELY * wide_stronger, _LEAST_DIP)
    found = widely & (weaker > _ALIKE_HERE * stronger)
    # Along the left border the nearer repeat is out of the right view, which decides nothing.
    border = found[:, max(2 * (match.first + match.count) // TILE, 0) + 1 :: -1]
    np.logical_or.accumulate(border, 1, out=border)
    return found


@inline
def _trough(costs: Array, at: int, lean: int) -> Scalar:
    """The tip of a V whose steeper side runs from `at` away from `lean`, which is 1, 0 or -1."""
    slope = float32(item(costs, at - lean)) - float32(item(costs, at + lean))
    return float32(item(costs, at)) - slope * float32(0.5)


@inline
def _lean(costs: Array, index: int, count: int) -> int:
    """Towards the cheaper neighbour."""
    if not 0 < index < count - 1:
        return 0
    return 1 if costs[index + 1] < costs[index - 1] else -1


@kernel
def dips(costs: Array, first: int, count: int) -> Array:
    """How far the costs fall at the best two disparities of the 3 x 3 tiles about each.

    Each of the nine gives its weaker fall to the first map and its stronger to the second. Two
    surfaces side by side thus give nothing to the first: only a repeat fits one tile twice.
    """
    height, width, depth = costs.shape
    means = np.empty((height, width), float32)
    for y, x in np.ndindex(means.shape):
        means[y, x] = costs[y, x, :count].sum() / count
    out, sums, nine = np.zeros((2, height, width), float32), np.empty(depth, uint16), np.arange(9)
    for y, x in np.ndindex(means.shape):
        for k in range(9):
            row, column = y + k // 3 - 1, x + k % 3 - 1
            nine[k] = min(max(row, 0), height - 1) * width + min(max(column, 0), width - 1)
        for i in range(0, depth, LANES):
            cost = splat(0, uint16, LANES)
            for tile in nine:
                cost = cost + load(costs, tile * depth + i, LANES)
            store(sums, i, cost)
        _, best = least(sums, count, 0, 0)
        _, rival = least(sums, count, best, SAME_MINIMUM + 1)
        if 2 * (first + max(best, rival)) > TILE * (x + 0.5):
            continue  # out of the right view, where costs are made up
        best_lean, rival_lean = _lean(sums, best, count), _lean(sums, rival, count)
        distinct = sums[rival] <= min(sums[max(rival - 1, 0)], sums[min(rival + 1, count - 1)])
        for tile in nine:
            mean = item(means, tile)
            one = max(mean - _trough(costs, tile * depth + best, best_lean), 0)
            other = max(mean - _trough(costs, tile * depth + rival, rival_lean), 0) * distinct
            out[0, y, x] += min(one, other) / 9
            out[1, y, x] += max(one, other) / 9
    return out
