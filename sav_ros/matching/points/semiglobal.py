"""What a dense semi-global matcher would find at one pixel, without the rest of the map.

Its cost there depends only on the eight straight paths that end at the pixel (Hirschmuller, 2008).
These are cut to `ARM` pixels. A pixel costs a 5 x 5 census distance plus a difference of slopes.
"""

from typing import Any

import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel
from sav_ros.kernels.vectors import (
    cast,
    load,
    maximum,
    minimum,
    popcount,
    ramp,
    smallest,
    splat,
    store,
    where,
)

ARM = 18
CENSUS_RADIUS = 2
DIRECTIONS = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))
_STEP, _JUMP = 6, 80  # Penalties, in census bits, for a change of one pixel and of more.
_MAX_SLOPE_COST = 6
_GUARD = 10000
_LANES = 32
_SIDE = 2 * CENSUS_RADIUS + 1


@kernel
def census(strip: Array) -> tuple[Array, Array]:
    """For each sample away from the rim: which neighbours are brighter, and the slope across."""
    shape = strip.shape[0] - _SIDE + 1, strip.shape[1] - _SIDE + 1
    held = shape[0] + 1, shape[1]  # A spare row, which the last row's last vector runs into.
    codes, slopes = np.empty(held, np.uint32), np.empty(held, np.int16)
    # In 64ths of a grey level: 16 bits give twice the lanes.
    levels, width = np.empty(strip.size, np.int16), strip.shape[1]
    for block in range(0, strip.size, _LANES):
        k = min(block, strip.size - _LANES)
        store(levels, k, cast(cast(load(strip, k, _LANES) * 64 + 0.5, np.int32), np.int16))
    for row in range(shape[0]):
        for block in range(0, shape[1], _LANES):
            k = min(block, shape[1] - _LANES)
            middle = (row + CENSUS_RADIUS) * width + k + CENSUS_RADIUS
            code, level = splat(0, np.uint32, _LANES), load(levels, middle, _LANES) + 16
            for i in range(_SIDE):
                bits = splat(0, np.uint16, _LANES)
                for j in range(_SIDE):
                    brighter = load(levels, (row + i) * width + k + j, _LANES) > level
                    bits = where(brighter, bits | 1 << j, bits)
                code = code << _SIDE | cast(bits, np.uint32)
            rise = load(levels, middle + 1, _LANES) - load(levels, middle - 1, _LANES)
            store(codes, row * shape[1] + k, code)
            store(slopes, row * shape[1] + k, rise + 64 >> 7)
    return codes, slopes


@kernel
def path_costs(patch: Array, own: Any, other: Any, down: int, across: int) -> Array:
    """The cost of each shift along a strip, for the pixel so far from the patch's centre.

    `own` describes the patch and `other` the strip, cut with one radius. The cost is 0 where all
    eight paths end at that shift, and about 1 where all would have to jump to it.
    """
    (codes, slopes), (other_codes, other_slopes) = own, other
    width, middle = other_codes.shape[1], codes.shape[1] // 2
    count = width - codes.shape[1] + 1
    total = np.zeros(count, np.float32)
    before = np.full(count + _LANES + 2, _GUARD, np.int16)
    after = before.copy()
    contrast = patch.std() + 1
    for dy, dx in DIRECTIONS:
        before[1 : count + 1], least = 0, np.int16(0)
        for reach in range(ARM, -1, -1):
            row, column = middle + down + dy * reach, middle + across + dx * reach
            i, j = row + CENSUS_RADIUS, column + CENSUS_RADIUS
            edge = abs(patch[i, j] - patch[i + dy, j + dx]) / contrast  # Depth often jumps there.
            ceiling = np.int16(least + 2 * _STEP + (_JUMP - 2 * _STEP) / (1 + 3 * edge))
            code, slope, at = codes[row, column], slopes[row, column], row * width + column
            lowest = splat(_GUARD, np.int16, _LANES)
            for k in range(0, count, _LANES):
                stepped = minimum(load(before, k, _LANES), load(before, k + 2, _LANES)) + _STEP
                carried = minimum(minimum(load(before, k + 1, _LANES), stepped), ceiling) - least
                unlike = load(other_slopes, at + k, _LANES) - slope
                unlike = minimum(maximum(unlike, 0 - unlike), _MAX_SLOPE_COST)
                bits = cast(popcount(load(other_codes, at + k, _LANES) ^ code), np.int16)
                cost = where(ramp(np.int16, _LANES) < count - k, carried + unlike + bits, _GUARD)
                store(after, k + 1, cost)
                lowest = minimum(lowest, cost)
            before, after, least = after, before, np.int16(smallest(lowest))
        for k in range(count):
            total[k] += np.float32(before[k + 1] - least)
    return total / np.float32(len(DIRECTIONS) * _JUMP)
