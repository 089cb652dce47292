"""Semi-global matching of census costs at half size, along four paths.

A pixel's disparities lie side by side as bytes, in chunks of `LANES`, so one path step is a few
vector operations. Disparity index i means a shift of `first + i` half-size pixels.
"""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32, int32, uint8, uint16, uint64

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel
from sav_ros.kernels.vectors import (
    add_saturated,
    cast,
    distance,
    first_true,
    interleave,
    item,
    load,
    mean,
    minimum,
    pick,
    popcount,
    ramp,
    smallest,
    splat,
    store,
    where,
)
from sav_ros.stereo.stream.view import View

LANES = 64
_P1 = 12
# The penalty for a jump, by the grey step across it: depth edges mostly lie on image edges.
_P2 = (20 + 70 / (1 + np.arange(256) / 8)).astype(uint8)
# Between a true and a chance match, so that paths carry a surface on past the right view's edge.
_UNSEEN_COST = 12
_BEYOND_RANGE_COST = 63
_LEAST_MARGIN = 10
_PLANES = 5  # four bytes of census, and the slope
_STRIP = 64
REJECTED = -32768
_COST_GAIN, _TEXTURE_GAIN = 4, 8


class _Pair(NamedTuple):
    """What the kernels match. Maps are H/2 x W/2."""

    census: Array
    slope: Array
    right_census: Array
    right_slope: Array
    across: Array
    """The penalty for a jump from the pixel on the left. It has one more column."""
    down: Array
    """Likewise from the pixel above, with one more row."""
    first: int
    indices: int
    beyond: Array
    """For each index: 255 if it only pads the range to whole chunks, else 0."""


class SemiGlobalMatch:
    """Buffers for one image size and range, filled by `begin` and `finish`. Maps are H/2 x W/2."""

    def __init__(self, height: int, width: int, first: int, count: int) -> None:
        self.first, self.count = first, count
        depth = -(-count // LANES) * LANES
        half = height // 2, width // 2
        self.winner = np.empty(half, np.float32)
        """The best disparity, in full-size pixels."""
        self.checked = np.empty(half, np.int16)
        """16 times the winner's index, or `REJECTED` where the right view disagrees."""
        self.quality = np.empty((*half, 4), uint8)
        """Channels 1-3: the margin over the next distinct minimum, the winner's cost, texture."""
        self.volume = _aligned((height // 4, width // 4, 2 * depth)).view(uint16)
        """H/4 x W/4 x depth. Low byte: a cell's summed cost. High: its excess over the best."""
        self._pair: _Pair
        self._penalties = _aligned((*half, depth))
        self._beyond = np.where(np.arange(depth) < count, 0, 255).astype(uint8)

    def begin(self, left: View, right: View) -> list[Callable[[], None]]:
        """Take a pair. Once the jobs returned have run, on any threads, `finish` can be called."""
        grey = cv2.copyMakeBorder(left.half, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        across = cv2.LUT(cv2.absdiff(grey[1:-1, 1:], grey[1:-1, :-1]), _P2)
        down = cv2.LUT(cv2.absdiff(grey[1:, 1:-1], grey[:-1, 1:-1]), _P2)
        views = left.census, left.slope, right.census, right.slope
        self._pair = _Pair(*views, across, down, self.first, self.count, self._beyond)
        starts = range(0, self.winner.shape[1], _STRIP)
        return [partial(_match_columns, low, self._pair, self._penalties) for low in starts]

    def finish(self, start: int, stop: int) -> None:
        """Fill those rows of the maps. Both are even."""
        results = self.winner, self.checked, self.quality, self.volume
        _match_rows(start, stop, self._pair, self._penalties, *results)


def _aligned(shape: tuple[int, ...]) -> Array:
    """Zero bytes that start on a cache line: a vector that straddles two costs two accesses.

    Spare bytes follow, so that a look-up may read the last element together with its neighbour.
    """
    memory = np.zeros(prod(shape) + 2 * LANES, uint8)
    return np.ndarray(shape, uint8, memory, -memory.ctypes.data % LANES)


@inline
def _step(
    depth: int, paths: Array, path: int, jump: int, costs: Array, at: int, penalties: Array,
    to: int, add: bool,
) -> None:  # fmt: skip
    """Advance one path by a pixel, and set or add to that pixel's penalties.

    A row of `paths` holds a path's costs, then a chunk that holds their minimum.
    """
    state = path * (depth + LANES)
    wall = splat(255, uint8, LANES)
    floor = load(paths, state + depth, LANES)
    below, here, least = wall, load(paths, state, LANES), wall
    for i in range(0, depth, LANES):
        above = load(paths, state + i + LANES, LANES) if i + LANES < depth else wall
        beside = minimum(pick(below, here, 63, 1), pick(here, above, 1, 1))
        penalty = minimum(minimum(here, add_saturated(beside, _P1)) - floor, jump)
        cost = penalty + load(costs, at + i, LANES)
        store(paths, state + i, cost)
        least = minimum(least, cost)
        if add:
            penalty = add_saturated(penalty, load(penalties, to + i, LANES))
        store(penalties, to + i, penalty)
        below, here = here, above
    store(paths, state + depth, splat(smallest(least), uint8, LANES))


@inline
def _mirror_row(census: Array, slope: Array, y: int, last: int, planes: Array) -> None:
    """Byte planes of a right row read leftwards from column `last`; slope 0 marks the outside."""
    width, length = census.shape[1], planes.shape[1]
    start, stop = max(last - width + 1, 0), min(last + 1, length)
    whole = start + max(stop - start, 0) // 16 * 16
    for i in range(start, whole, 16):
        words = load(census, y * width + last - i - 15, 16)
        words = pick(words, words, 15, -1)
        for plane in range(4):
            store(planes, plane * length + i, cast(words >> 8 * plane, uint8))
        slopes = load(slope, y * width + last - i - 15, 16)
        store(planes, 4 * length + i, pick(slopes, slopes, 15, -1))
    for i in range(whole, stop):
        for plane in range(4):
            planes[plane, i] = census[y, last - i] >> 8 * plane
        planes[4, i] = slope[y, last - i]


@inline
def _row_costs(
    depth: int, pair: _Pair, y: int, start: int, stop: int, planes: Array, costs: Array, at: int
) -> None:
    """Write the costs of those columns of a row into `costs`, from `at` on."""
    length, width = planes.shape[1], pair.census.shape[1]
    code = pair.census.view(uint8)
    _mirror_row(pair.right_census, pair.right_slope, y, stop - 1 - pair.first, planes)
    for x in range(start, stop):
        own = splat(item(pair.slope, y * width + x), uint8, LANES)
        for i in range(0, depth, LANES):
            other = stop - 1 - x + i
            slopes = load(planes, 4 * length + other, LANES)
            cost = minimum(distance(slopes, own), 16) >> 1
            for plane in range(4):
                own_bits = item(code, 4 * (y * width + x) + plane)
                bits = load(planes, plane * length + other, LANES) ^ own_bits
                cost = cost + popcount(bits)
            cost = where(slopes == 0, _UNSEEN_COST, cost)
            cost = cost | load(pair.beyond, i, LANES) & _BEYOND_RANGE_COST
            store(costs, at + (x - start) * depth + i, cost)


@inline
def _strip(
    depth: int, pair: _Pair, low: int, high: int, planes: Array, costs: Array, paths: Array,
    penalties: Array,
) -> None:  # fmt: skip
    height, width = pair.census.shape
    for y in range(height):
        _row_costs(depth, pair, y, low, high, planes, costs, y * _STRIP * depth)
        for x in range(low, high):
            at, to = (y * _STRIP + x - low) * depth, (y * width + x) * depth
            jump = item(pair.down, y * width + x)
            _step(depth, paths, x - low, jump, costs, at, penalties, to, False)
    for y in range(height - 1, -1, -1):
        for x in range(low, high):
            at, to = (y * _STRIP + x - low) * depth, (y * width + x) * depth
            jump = item(pair.down, (y + 1) * width + x)
            _step(depth, paths, _STRIP + x - low, jump, costs, at, penalties, to, True)


@kernel
def _match_columns(low: int, pair: _Pair, penalties: Array) -> None:
    """Fill a strip of `penalties`, which fits the cache, from the downward and upward paths."""
    height, width, depth = penalties.shape
    costs, paths = _on_line(height * _STRIP * depth), _on_line(2 * _STRIP * (depth + LANES))
    planes, high = np.zeros((_PLANES, _STRIP + depth), uint8), min(low + _STRIP, width)
    paths[:] = 0
    # With a constant depth, the loops over chunks vanish for the usual range.
    if depth == LANES:
        _strip(LANES, pair, low, high, planes, costs, paths, penalties)
    else:
        _strip(depth, pair, low, high, planes, costs, paths, penalties)


@kernel
def _on_line(size: int) -> Array:
    memory = np.empty(size + LANES, uint8)
    return memory[-np.int64(memory.ctypes.data) % LANES :]


@inline
def _lowest(depth: int, sums: Array, at: int) -> tuple[int, int]:
    """The least sum of a pixel, and its index."""
    least = load(sums, at, LANES)
    for i in range(LANES, depth, LANES):
        least = minimum(least, load(sums, at + i, LANES))
    value, index = smallest(least), 0
    for i in range(0, depth, LANES):
        index += first_true(load(sums, at + i, LANES) == value)
        if index < i + LANES:
            break
    return value, index


@inline
def _rival(depth: int, excess: Array, at: int, index: int) -> int:
    """The least of a pixel's excesses that is not at `index` or beside it."""
    rival = splat(255, uint8, LANES)
    for i in range(0, depth, LANES):
        near = ramp(uint8, LANES) - max(min(index - i - 1, LANES), -3) <= 2
        rival = minimum(rival, where(near, 255, load(excess, at + i, LANES)))
    return smallest(rival)


@inline
def _offer(depth: int, claims: Array, sums: Array, at: int) -> None:
    """Let one more left pixel bid for the right pixels that it could match.

    Lane i of `claims` is the right pixel at index i from the current left pixel, so the lanes
    move up by one each time. The best bids come first, then their indices, modulo 256.
    """
    bid_below, index_below = splat(255, uint8, LANES), splat(0, uint8, LANES)
    for i in range(0, depth, LANES):
        bid, index = load(claims, i, LANES), load(claims, depth + i, LANES)
        held, offered = pick(bid_below, bid, 63, 1), load(sums, at + i, LANES)
        store(claims, i, minimum(held, offered))
        holder = where(offered < held, ramp(uint8, LANES) + i, pick(index_below, index, 63, 1))
        store(claims, depth + i, holder)
        bid_below, index_below = bid, index


class _Rows(NamedTuple):
    """Working memory for a pair of rows."""

    costs: Array
    planes: Array
    paths: Array
    claims: Array
    holders: Array
    """For each right pixel from `depth - 1` left of the first, the index of its best bid."""
    found: Array
    """int32, a row each for the winner's index and the excesses below and above it."""


@inline
def _sweep(depth: int, pair: _Pair, top: int, work: _Rows, penalties: Array) -> None:
    """Add the horizontal paths of two rows: each step waits on its last, but not on the others."""
    width = pair.census.shape[1]
    for row in range(2):
        _row_costs(depth, pair, top + row, 0, width, work.planes, work.costs, row * width * depth)
    for step in range(width):
        for path in range(4):
            row, leftward = path // 2, path % 2
            x = width - 1 - step if leftward else step
            jump = item(pair.across, (top + row) * (width + 1) + x + leftward)
            at = (row * width + x) * depth
            _step(depth, work.paths, path, jump, work.costs, at, penalties, at, True)


@inline
def _find_winners(
    depth: int, pair: _Pair, row: int, work: _Rows, sums: Array, quality: Array
) -> None:
    """Turn a row's penalties into excesses over its winners, and fill `work` and `quality`."""
    width = pair.census.shape[1]
    for x in range(uint64(width)):
        at = (row * width + np.int64(x)) * depth
        for i in range(0, depth, LANES):
            cost = load(work.costs, at + i, LANES)
            summed = add_saturated(load(sums, at + i, LANES), cost + cost)
            store(sums, at + i, summed | load(pair.beyond, i, LANES))
        _offer(depth, work.claims, sums, at)
        work.holders[x] = item(work.claims, 2 * depth - 1)
        value, work.found[0, x] = _lowest(depth, sums, at)
        for i in range(0, depth, LANES):
            store(sums, at + i, load(sums, at + i, LANES) - value)
    for i in range(depth - 1):
        work.holders[width + i] = work.claims[2 * depth - 2 - i]
    for x in range(uint64(width)):
        at, index = (row * width + np.int64(x)) * depth, np.int64(work.found[0, x])
        work.found[1, x] = item(sums, at + max(index - 1, 0))
        work.found[2, x] = item(sums, at + min(index + 1, pair.indices - 1))
        quality[x, 1] = _rival(depth, sums, at, index)
        quality[x, 2] = _COST_GAIN * item(work.costs, at + index)


@inline
def _check_winners(
    pair: _Pair, y: int, work: _Rows, winner: Array, checked: Array, quality: Array
) -> None:
    """Refine a row's winners, and refuse those that the right view does not share."""
    width, depth, first = len(winner), len(pair.beyond), pair.first
    for x in range(width):
        index, lower, upper = work.found[0, x], float32(work.found[1, x]), float32(work.found[2, x])
        fraction = (lower - upper) / max(lower + upper, float32(1))
        inner = (index > 0) & (index < pair.indices - 1)
        winner[x] = float32(2 * (first + index)) + (fraction if inner else float32(0))
    for x in range(width):
        index = np.int64(work.found[0, x])
        holder = item(work.holders, x - index + depth - 1)
        kept = ((holder - index + 1) & 255 <= 2) & (uint64(x - first - index) < width)
        kept &= quality[x, 1] >= _LEAST_MARGIN
        checked[x] = int32(8 * winner[x]) - 16 * first if kept else REJECTED
        quality[x, 3] = _TEXTURE_GAIN * abs(int32(item(pair.slope, y * width + x)) - 128)


@kernel
def _match_rows(
    start: int, stop: int, pair: _Pair, vertical: Array, winner: Array, checked: Array,
    quality: Array, volume: Array,
) -> None:  # fmt: skip
    """Add the two horizontal paths to each pair of rows, then choose and check the winners.

    The costs are worked out again here: keeping them would double the memory.
    """
    _, width, depth = vertical.shape
    work = _Rows(
        _on_line(2 * width * depth), np.zeros((_PLANES, width + depth), uint8),
        _on_line(4 * (depth + LANES)), _on_line(2 * depth), np.empty(width + depth, uint8),
        np.empty((3, width), int32),
    )  # fmt: skip
    for top in range(start, stop, 2):
        penalties = vertical[top : top + 2]
        work.paths[:] = 0
        if depth == LANES:
            _sweep(LANES, pair, top, work, penalties)
        else:
            _sweep(depth, pair, top, work, penalties)
        for y in range(top, top + 2):
            work.claims[:] = 255
            if depth == LANES:
                _find_winners(LANES, pair, y - top, work, penalties, quality[y])
            else:
                _find_winners(depth, pair, y - top, work, penalties, quality[y])
            _check_winners(pair, y, work, winner[y], checked[y], quality[y])
        _pool_costs(work.costs, penalties, top // 2, volume)


@inline
def _pool_costs(costs: Array, excess: Array, row: int, volume: Array) -> None:
    _, width, depth = excess.shape
    for x in range(width // 2):
        for i in range(0, depth, LANES):
            top = 2 * x * depth + i
            low = top + width * depth
            cost = load(costs, top, LANES) + load(costs, top + depth, LANES)
            cost = cost + load(costs, low, LANES) + load(costs, low + depth, LANES)
            above = mean(load(excess, top, LANES), load(excess, top + depth, LANES))
            below = mean(load(excess, low, LANES), load(excess, low + depth, LANES))
            store(
                volume, (row * (width // 2) + x) * depth + i, interleave(cost, mean(above, below))
            )
