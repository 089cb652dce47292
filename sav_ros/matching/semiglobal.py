"""What a dense semi-global matcher would find at one pixel, without the rest of the map.

Its cost there depends only on the eight straight paths that end at the pixel (Hirschmuller, 2008).
These are cut to `ARM` pixels. A pixel costs a 5 x 5 census distance plus a difference of slopes.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import intrinsic

from sav_ros.images import Array

ARM = 18
CENSUS_RADIUS = 2
DIRECTIONS = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))
_STEP, _JUMP = 6, 80  # Penalties, in census bits, for a change of one pixel and of more.
_MAX_SLOPE_COST = 6
_GUARD = 10000


@intrinsic
def _bit_count(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@njit(cache=True, nogil=True)
def describe(strip: Array) -> tuple[Array, Array]:
    """For each sample away from the rim: which neighbours are brighter, and the slope across."""
    side = 2 * CENSUS_RADIUS + 1
    shape = strip.shape[0] - side + 1, strip.shape[1] - side + 1
    codes, slopes = np.zeros(shape, np.uint32), np.empty(shape, np.int16)
    for row in range(shape[0]):
        out, slope, middle = codes[row], slopes[row], strip[row + CENSUS_RADIUS]
        for i in range(side):
            line = strip[row + i]
            for k in range(len(out)):
                code, level = out[k], middle[k + CENSUS_RADIUS] + np.float32(0.25)
                for j in range(side):
                    code = np.uint32(code + code + np.uint32(line[k + j] > level))
                out[k] = code
        for k in range(len(out)):
            rise = middle[k + CENSUS_RADIUS + 1] - middle[k + CENSUS_RADIUS - 1]
            slope[k] = np.int16(np.rint(rise * np.float32(0.5)))
    return codes, slopes


@njit(cache=True, nogil=True)
def path_costs(patch: Array, own: Any, other: Any, down: int, across: int) -> Array:
    """The cost of each shift along a strip, for the pixel so far from the patch's centre.

    `own` describes the patch and `other` the strip, cut with one radius. The cost is 0 where all
    eight paths end at that shift, and about 1 where all would have to jump to it.
    """
    (codes, slopes), (other_codes, other_slopes) = own, other
    count, middle = other_codes.shape[1] - len(codes) + 1, len(codes) // 2
    total = np.zeros(count, np.float32)
    before, after = np.full(count + 2, _GUARD, np.int16), np.full(count + 2, _GUARD, np.int16)
    contrast = patch.std() + 1
    for dy, dx in DIRECTIONS:
        before[1:-1], least = 0, np.int16(0)
        for distance in range(ARM, -1, -1):
            row, column = middle + down + dy * distance, middle + across + dx * distance
            i, j = row + CENSUS_RADIUS, column + CENSUS_RADIUS
            edge = abs(patch[i, j] - patch[i + dy, j + dx]) / contrast  # Depth often jumps there.
            ceiling = np.int16(least + 2 * _STEP + (_JUMP - 2 * _STEP) / (1 + 3 * edge))
            code, slope = codes[row, column], slopes[row, column]
            line, slope_line = other_codes[row, column:], other_slopes[row, column:]
            lowest = np.int16(_GUARD)
            # Every result is cast back, or Numba would widen it and lose most of the SIMD lanes.
            for k in range(count):
                stepped = np.int16(min(before[k], before[k + 2]) + np.int16(_STEP))
                carried = np.int16(min(min(before[k + 1], stepped), ceiling) - least)
                unlike = min(
                    np.int16(abs(np.int16(slope - slope_line[k]))), np.int16(_MAX_SLOPE_COST)
                )
                bits: int = _bit_count(np.uint32(code ^ line[k]))  # type: ignore[call-arg]
                cost = np.int16(carried + unlike + np.int16(bits))
                after[k + 1] = cost
                lowest = min(lowest, cost)
            before, after, least = after, before, lowest
        for k in range(count):
            total[k] += np.float32(before[k + 1] - least)
    return total / np.float32(len(DIRECTIONS) * _JUMP)
