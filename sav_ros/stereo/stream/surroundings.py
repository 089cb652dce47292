"""What the first stage is told of each cell's surroundings, at an eighth of the size.

Semi-global matching hides how little a place itself says, and cannot continue a slanted surface.
So this adds the best two matches of a plain window, and planes fitted across the image.
"""

import numpy as np
from numpy import float32, uint16, uint32

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel
from sav_ros.kernels.vectors import (
    Scalar,
    cast,
    distance,
    load,
    minimum,
    ramp,
    smallest,
    splat,
    store,
    where,
)
from sav_ros.stereo.stream import planes
from sav_ros.stereo.stream.evidence import COLOUR, MATCH
from sav_ros.stereo.stream.layout import LOCAL, OWN_PLANE, RIVAL, SURROUNDINGS, WINNER
from sav_ros.stereo.stream.sgm import SemiGlobalMatch

COST, MARGIN, CLEAR_MARGIN, SURE, GAP_LEFT, GAP_RIGHT, ON_PLANES = range(7)
"""Its channels. The last is the first of those that `planes.offer` writes."""
assert ON_PLANES + planes.CLUES == SURROUNDINGS

LANES = 32
_WINDOW = 4
"""Cells of the volume a side: 16 pixels."""
SAME_MINIMUM = 2
_CHECKED_SHARE, _AGREEMENT = 180, 3.0
_MARGIN_KNEE, _GAP_KNEE = 100, 6


def write_surroundings(
    match: SemiGlobalMatch, windows: Array, sources: Array, context: Array, out: Array
) -> None:
    """Fill `sources` from `LOCAL` on, and `out`: uint8, `SURROUNDINGS` x h x w."""
    window_matches(windows, match.first, match.count, sources[LOCAL], sources[RIVAL], out)
    agrees = np.abs(sources[LOCAL] - sources[WINNER]) < _AGREEMENT
    sure = agrees & (context[MATCH, ..., 0] > _CHECKED_SHARE)
    gaps(sure, out)
    low, high = 2.0 * match.first, 2.0 * (match.first + match.count)
    found, colour = planes.fit(sources[WINNER], sure), context[COLOUR]
    planes.offer(
        found, sources[WINNER], sure, colour, low, high, sources[OWN_PLANE:], out[ON_PLANES:]
    )


@inline
def least(sums: Array, count: int, avoided: int, radius: int) -> tuple[Scalar, Scalar]:
    """The least of `count` sums over `radius` from index `avoided`, and its index."""
    keys = splat(0xFFFFFFFF, uint32, LANES)
    for i in range(0, count, LANES):
        index = ramp(uint32, LANES) + i
        allowed = (index < count) & (distance(index, splat(avoided, uint32, LANES)) >= radius)
        keyed = cast(load(sums, i, LANES), uint32) << 16 | index
        keys = where(allowed, minimum(keys, keyed), keys)
    key = np.int64(smallest(keys))
    return key >> 16, min(key & 0xFFFF, count - 1)


@kernel
def window_costs(volume: Array) -> Array:
    """uint16, h x w x depth: the costs summed over the window about each cell."""
    rows, columns, depth = volume.shape
    height, width = rows // 2, columns // 2
    strips, out = np.empty((columns, depth), uint16), np.empty((height, width, depth), uint16)
    for y in range(height):
        for at in range(0, columns * depth, LANES):
            total = splat(0, uint16, LANES)
            for i in range(_WINDOW):
                row = min(max(2 * y - 1 + i, 0), rows - 1)
                total = total + (load(volume, row * columns * depth + at, LANES) & 255)
            store(strips, at, total)
        for x in range(width):
            for at in range(0, depth, LANES):
                total = splat(0, uint16, LANES)
                for i in range(_WINDOW):
                    column = min(max(2 * x - 1 + i, 0), columns - 1)
                    total = total + load(strips, column * depth + at, LANES)
                store(out, (y * width + x) * depth + at, total)
    return out


@kernel
def window_matches(
    windows: Array, first: int, count: int, best: Array, rival: Array, out: Array
) -> None:
    """Each cell's least summed cost and the least away from it, as disparities and as clues."""
    for y in range(len(windows)):
        for x in range(windows.shape[1]):
            sums = windows[y, x]
            cost, index = least(sums, count, 0, 0)
            second, other = least(sums, count, index, SAME_MINIMUM + 1)
            best[y, x], rival[y, x] = 2 * (first + index), 2 * (first + other)
            margin = float32(second - cost)
            out[COST, y, x] = min(cost // 6, 255)
            out[MARGIN, y, x] = float32(255) * margin / (margin + float32(_MARGIN_KNEE))
            out[CLEAR_MARGIN, y, x] = float32(255) * margin / float32(second + 1)


@kernel
def gaps(sure: Array, out: Array) -> None:
    """How far along its row each cell is from a sure one, either way: 255 if there is none."""
    height, width = sure.shape
    for y in range(height):
        left = right = float32(1e6)
        for x in range(width):
            mirrored = width - 1 - x
            left = float32(0) if sure[y, x] else left + float32(1)
            right = float32(0) if sure[y, mirrored] else right + float32(1)
            out[SURE, y, x] = 192 if sure[y, x] else 64
            out[GAP_LEFT, y, x] = 64 + float32(191.5) * left / (left + float32(_GAP_KNEE))
            out[GAP_RIGHT, y, mirrored] = 64 + float32(191.5) * right / (right + float32(_GAP_KNEE))
