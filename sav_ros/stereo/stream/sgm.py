"""Semi-global matching of census costs at half size, along four paths.

A pixel's disparities lie side by side as bytes, in chunks of `LANES`, so one path step is a few
vector operations. Disparity index i means a shift of `first + i` half-size pixels.
"""

import numpy as np
from numpy import uint8, uint16

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel
from sav_ros.kernels.vectors import (
    add_saturated,
    cast,
    distance,
    first_true,
    interleave,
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
from sav_ros.kernels.workers import Workers
from sav_ros.stereo.stream.scratch import Scratch, aligned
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


class SemiGlobalMatch:
    """Buffers for one image size and range, filled by `run`. Maps are H/2 x W/2."""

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
        self.volume = aligned((height // 4, width // 4, 2 * depth)).view(uint16)
        """H/4 x W/4 x depth. Low byte: a cell's summed cost. High: its excess over the best."""

    def run(self, left: View, right: View, workers: Workers, scratch: Scratch) -> None:
        """Match one pair."""
        rows, columns = self.winner.shape
        (penalties,) = scratch.lend(((rows, columns, self.volume.shape[2]), uint8))
        views = left.census, left.slope, right.census, right.slope
        shared = left.half, views, self.first, self.count, penalties
        workers.split(_match_columns, columns, *shared)
        results = self.winner, self.checked, self.quality, self.volume
        workers.split(_match_rows, rows // 2, *shared, *results)


@inline
def _step(
    paths: Array, path: int, jump: int, costs: Array, at: int, penalties: Array, to: int, add: bool
) -> None:
    """Advance one path by a pixel, and set or add to that pixel's penalties.

    A row of `paths` holds a path's costs, then a chunk that holds their minimum.
    """
    depth = paths.shape[1] - LANES
    state = path * paths.shape[1]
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
def _jump(a: int, b: int) -> int:
    return _P2[np.uint8(abs(np.int32(a) - np.int32(b)))]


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
    views: tuple[Array, ...], y: int, start: int, stop: int, first: int, beyond: Array,
    planes: Array, costs: Array, at: int,
) -> None:  # fmt: skip
    """Write the costs of those columns of a row into `costs`, from `at` on."""
    census, slope, right_census, right_slope = views
    depth, length = len(beyond), planes.shape[1]
    _mirror_row(right_census, right_slope, y, stop - 1 - first, planes)
    for x in range(start, stop):
        word, own = census[y, x], splat(slope[y, x], uint8, LANES)
        for i in range(0, depth, LANES):
            other = stop - 1 - x + i
            slopes = load(planes, 4 * length + other, LANES)
            cost = minimum(distance(slopes, own), 16) >> 1
            for plane in range(4):
                bits = load(planes, plane * length + other, LANES) ^ (word >> 8 * plane)
                cost = cost + popcount(bits)
            cost = where(slopes == 0, _UNSEEN_COST, cost)
            store(costs, at + (x - start) * depth + i, cost | load(beyond, i, LANES))


@kernel
def _match_columns(
    start: int, stop: int, grey: Array, views: tuple[Array, ...], first: int, count: int,
    penalties: Array,
) -> None:  # fmt: skip
    """Fill `penalties` from the downward and upward paths, in strips that fit the cache."""
    height, width, depth = penalties.shape
    beyond = np.where(np.arange(depth) < count, 0, _BEYOND_RANGE_COST).astype(uint8)
    costs = np.empty((height, _STRIP, depth), uint8)
    for low in range(start, stop, _STRIP):
        high = min(low + _STRIP, stop)
        planes = np.zeros((_PLANES, _STRIP + depth), uint8)
        for upward in (False, True):
            paths = np.zeros((_STRIP, depth + LANES), uint8)
            for step in range(height):
                y, before = step, max(step - 1, 0)
                if upward:
                    y, before = height - 1 - y, height - 1 - before
                else:
                    _row_costs(
                        views, y, low, high, first, beyond, planes, costs, y * _STRIP * depth
                    )
                for x in range(low, high):
                    at, to = (y * _STRIP + x - low) * depth, (y * width + x) * depth
                    jump = _jump(grey[y, x], grey[before, x])
                    _step(paths, x - low, jump, costs, at, penalties, to, upward)


@inline
def _lowest(sums: Array, at: int, depth: int) -> tuple[int, int]:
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
def _excess(sums: Array, at: int, depth: int, value: int, index: int) -> int:
    """Subtract the least sum from a pixel's sums. Returns the least that is not beside it."""
    rival = splat(255, uint8, LANES)
    for i in range(0, depth, LANES):
        excess = load(sums, at + i, LANES) - value
        store(sums, at + i, excess)
        near = ramp(uint8, LANES) - max(min(index - i - 1, LANES), -3) <= 2
        rival = minimum(rival, where(near, 255, excess))
    return smallest(rival)


@inline
def _offer(claims: Array, sums: Array, at: int, depth: int) -> None:
    """Let one more left pixel bid for the right pixels that it could match.

    Lane i of `claims` is the right pixel at index i from the current left pixel, so the lanes
    move up by one each time. Row 0 holds the best bid and row 1 its index, modulo 256.
    """
    bid_below, index_below = splat(255, uint8, LANES), splat(0, uint8, LANES)
    for i in range(0, depth, LANES):
        bid, index = load(claims, i, LANES), load(claims, depth + i, LANES)
        held, offered = pick(bid_below, bid, 63, 1), load(sums, at + i, LANES)
        store(claims, i, minimum(held, offered))
        holder = where(offered < held, ramp(uint8, LANES) + i, pick(index_below, index, 63, 1))
        store(claims, depth + i, holder)
        bid_below, index_below = bid, index


@kernel
def _match_rows(
    start: int, stop: int, grey: Array, views: tuple[Array, ...], first: int, count: int,
    vertical: Array, winner: Array, checked: Array, quality: Array, volume: Array,
) -> None:  # fmt: skip
    """Add the two horizontal paths to each pair of rows, then choose and check the winners.

    The costs are worked out again here: keeping them would double the memory.
    """
    (_, width, depth), slope = vertical.shape, views[1]
    costs, planes = np.empty((2, width, depth), uint8), np.zeros((_PLANES, width + depth), uint8)
    unwanted = np.where(np.arange(depth) < count, 0, _BEYOND_RANGE_COST).astype(uint8)
    beyond = np.where(np.arange(depth) < count, 0, 255).astype(uint8)
    paths, claims = np.empty((4, depth + LANES), uint8), np.empty((2, depth), uint8)
    indices, holders = np.empty(width, np.int64), np.empty(width + depth, uint8)
    for pair in range(start, stop):
        penalties = vertical[2 * pair : 2 * pair + 2]
        for row in range(2):
            at = row * width * depth
            _row_costs(views, 2 * pair + row, 0, width, first, unwanted, planes, costs, at)
        # Four paths at once: each step waits on its own last minimum, but not on the others'.
        paths[:] = 0
        for step in range(width):
            for path in range(4):
                y = 2 * pair + path // 2
                x, before = step, max(step - 1, 0)
                if path % 2:
                    x, before = width - 1 - x, width - 1 - before
                at = (path // 2 * width + x) * depth
                _step(
                    paths, path, _jump(grey[y, x], grey[y, before]), costs, at, penalties, at, True
                )
        for row in range(2):
            y, claims[:] = 2 * pair + row, 255
            for x in range(width):
                at = (row * width + x) * depth
                for i in range(0, depth, LANES):
                    cost = load(costs, at + i, LANES)
                    summed = add_saturated(load(penalties, at + i, LANES), cost + cost)
                    store(penalties, at + i, summed | load(beyond, i, LANES))
                _offer(claims, penalties, at, depth)
                holders[x] = claims[1, depth - 1]
                value, index = _lowest(penalties, at, depth)
                indices[x] = index
                lower = np.float32(penalties[row, x, max(index - 1, 0)]) - np.float32(value)
                upper = np.float32(penalties[row, x, min(index + 1, count - 1)]) - np.float32(value)
                fraction = (lower - upper) / max(lower + upper, np.float32(1))
                inner = 0 < index < count - 1
                winner[y, x] = np.float32(2 * (first + index)) + (
                    fraction if inner else np.float32(0)
                )
                quality[y, x, 1] = _excess(penalties, at, depth, value, index)
                quality[y, x, 2] = 4 * costs[row, x, index]
                quality[y, x, 3] = 8 * abs(np.int32(slope[y, x]) - 128)
            for i in range(depth - 1):
                holders[width + i] = claims[1, depth - 2 - i]
            for x in range(width):
                index = indices[x]
                agrees = (np.int64(holders[x - index + depth - 1]) - index + 1) & 255 <= 2
                kept = (
                    agrees & (0 <= x - first - index < width) & (quality[y, x, 1] >= _LEAST_MARGIN)
                )
                checked[y, x] = np.int32(8 * winner[y, x]) - 16 * first if kept else REJECTED
        _pool_costs(costs, penalties, pair, volume)


@inline
def _pool_costs(costs: Array, excess: Array, row: int, volume: Array) -> None:
    _, width, depth = costs.shape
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
