"""The scene's main planes, offered as candidates where nothing can be matched.

A plane is (a, b, c): disparity = a x + b y + c, with x and y in cells. The planes lie side by side
in the lanes of a vector, so that one pass spreads the support of them all.
"""

import numpy as np
from numpy import float32, int32, uint8, uint32

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel, loose_kernel
from sav_ros.kernels.vectors import (
    Scalar,
    Vec,
    load,
    magnitude,
    maximum,
    minimum,
    ramp,
    smallest,
    splat,
    sqrt,
    store,
    view,
    where,
)
from sav_ros.stereo.stream.cells import to_bytes

Plane = tuple[Scalar, Scalar, Scalar]

PLANES = 16
"""Lanes. The last holds no plane: it counts every sure cell."""
CLUES = 12
"""For each of three offers: its share of the joined and of the nearby support, how unlike its
colour is the cell's, and how much joined support it has."""

_POINTS, _SEEDS = 768, 96
_SEED_RADIUS = 2
_ON_PLANE = float32(0.9)
_LEAST_POINTS = 6
_JOINED_LINK, _NEARBY_LINK, _EDGE = 0.97, 0.85, 16
_DISTINCT, _FAR_SHARE = 2.0, 0.06
_FLOOR = 1e-6  # keeps spread votes clear of denormal floats, which are slow


@inline
def _refitted(points: Array, weights: Array, plane: Plane, tolerance: Scalar) -> Plane:
    """The least-squares plane of the weighted points that lie within `tolerance` of this one."""
    a, b, c = plane
    n = sx = sy = se = sxx = sxy = syy = sxe = sye = float32(0)
    for i in range(points.shape[1]):
        x, y = points[0, i], points[1, i]
        error = points[2, i] - (a * x + b * y + c)
        w = weights[i] if abs(error) < tolerance else float32(0)
        n, sx, sy, se = n + w, sx + w * x, sy + w * y, se + w * error
        sxx, sxy, syy = sxx + w * x * x, sxy + w * x * y, syy + w * y * y
        sxe, sye = sxe + w * x * error, sye + w * y * error
    n = max(n, float32(1))
    # The ones keep the slope as it is along a direction in which the points do not spread.
    xx, xy, yy = sxx - sx * sx / n + 1, sxy - sx * sy / n, syy - sy * sy / n + 1
    xe, ye, determinant = sxe - sx * se / n, sye - sy * se / n, max(xx * yy - xy * xy, float32(1))
    da, db = (xe * yy - ye * xy) / determinant, (ye * xx - xe * xy) / determinant
    return float32(a + da), float32(b + db), float32(c + (se - da * sx - db * sy) / n)


@inline
def _support(points: Array, weights: Array, planes: Array, k: int) -> Scalar:
    total = float32(0)
    a, b, c = planes[0, k], planes[1, k], planes[2, k]
    for i in range(points.shape[1]):
        on = abs(points[2, i] - (a * points[0, i] + b * points[1, i] + c)) < _ON_PLANE
        total += weights[i] if on else float32(0)
    return total


@loose_kernel
def fit(disparity: Array, sure: Array) -> Array:
    """3 x `PLANES`: the planes that cover most sure cells, greedily. Unused lanes are far away."""
    height, width = disparity.shape
    rows, columns = np.nonzero(sure)
    count = min(len(rows), _POINTS)
    points, free = np.empty((3, count), float32), np.ones(count, float32)
    for i in range(count):
        y, x = rows[i * len(rows) // count], columns[i * len(rows) // count]
        points[0, i], points[1, i], points[2, i] = x, y, disparity[y, x]
    side = 2 * _SEED_RADIUS + 1
    patch, weights = np.empty((3, side**2), float32), np.empty(side**2, float32)
    seeds = np.empty((3, min(count, _SEEDS)), float32)
    support = np.empty(seeds.shape[1], float32)
    for k in range(len(support)):
        centre = k * count // len(support)
        for i in range(side**2):
            x = min(max(int(points[0, centre]) + i % side - _SEED_RADIUS, 0), width - 1)
            y = min(max(int(points[1, centre]) + i // side - _SEED_RADIUS, 0), height - 1)
            patch[0, i], patch[1, i], patch[2, i], weights[i] = x, y, disparity[y, x], sure[y, x]
        plane = _refitted(patch, weights, (float32(0), float32(0), points[2, centre]), float32(5))
        plane = _refitted(patch, weights, plane, _ON_PLANE)
        for _ in range(2):
            plane = _refitted(points, free, plane, _ON_PLANE)
        seeds[0, k], seeds[1, k], seeds[2, k] = plane
        support[k] = _support(points, free, seeds, k)
    planes = np.zeros((3, PLANES), float32)
    planes[2] = -1e4
    lane = 0
    while lane < PLANES - 1 and count and support.max() >= _LEAST_POINTS:
        # A seed's support only falls, so the best is the best if its own count still holds.
        k = int(support.argmax())
        held, support[k] = support[k], _support(points, free, seeds, k)
        if support[k] == held:
            a, b, c = _refitted(points, free, (seeds[0, k], seeds[1, k], seeds[2, k]), _ON_PLANE)
            planes[0, lane], planes[1, lane], planes[2, lane], support[k] = a, b, c, 0
            for i in range(count):
                if abs(points[2, i] - (a * points[0, i] + b * points[1, i] + c)) < _ON_PLANE:
                    free[i] = 0
            lane += 1
    return planes


@inline
def _spread(votes: Array, links: Array, line: Array, start: int, step: int, length: int) -> None:
    """Add to each cell of a line the others' votes, weakened by every link on the way.

    A cell's link joins it to the one before it.
    """
    running = splat(0, float32, PLANES)
    for i in range(length):
        cell = start + i * step
        running = running * links[cell] + load(votes, cell * PLANES, PLANES)
        store(line, i * PLANES, running)
    running = splat(0, float32, PLANES)
    for i in range(length - 1, -1, -1):
        cell = start + i * step
        own = load(votes, cell * PLANES, PLANES)
        store(votes, cell * PLANES, load(line, i * PLANES, PLANES) + running)
        running = (running + own) * links[cell]


@inline
def _link(colour: Array, y: int, x: int, row: int, column: int) -> Scalar:
    gap = int32(0)
    for i in range(3):
        gap += abs(int32(colour[y, x, i]) - int32(colour[row, column, i]))
    return float32(_JOINED_LINK * _EDGE**2) / float32(_EDGE**2 + gap * gap)


@inline
def _best(scores: Vec) -> Scalar:
    """The lane of the plane with the highest score, none being negative."""
    lanes = ramp(uint32, PLANES)
    keys = (view(scores, uint32) ^ 0xFFFFFFFF) & 0xFFFFFFF0 | lanes
    return np.int64(smallest(where(lanes < PLANES - 1, keys, 0xFFFFFFFF))) & 15


@inline
def _values(planes: Array, y: int, x: int) -> Vec:
    a, b = load(planes, 0, PLANES), load(planes, PLANES, PLANES)
    return a * x + b * y + load(planes, 2 * PLANES, PLANES)


@kernel
def offer(
    planes: Array, disparity: Array, sure: Array, colour: Array, low: float, high: float,
    offers: Array, clues: Array,
) -> None:  # fmt: skip
    """Fill `offers`, 3 x h x w, with three planes' disparities at each cell, and their `clues`.

    They are the plane of the sure cells that no colour edge parts from this one, another nearby
    whose colour is like the cell's, and the farthest nearby.
    """
    height, width = disparity.shape
    joined, line = (
        np.empty((height, width, PLANES), float32),
        np.empty((height + width, PLANES), float32),
    )
    across, down = np.empty(height * width, float32), np.empty(height * width, float32)
    red = green = blue = members = splat(_FLOOR, float32, PLANES)
    for y in range(height):
        for x in range(width):
            on = magnitude(_values(planes, y, x) - disparity[y, x]) < _ON_PLANE
            weight = splat(sure[y, x], float32, PLANES)
            vote = where(on | (ramp(int32, PLANES) == PLANES - 1), weight, 0)
            store(joined, (y * width + x) * PLANES, vote + _FLOOR)
            red, green = red + vote * colour[y, x, 0], green + vote * colour[y, x, 1]
            blue, members = blue + vote * colour[y, x, 2], members + vote
            across[y * width + x] = _link(colour, y, x, y, max(x - 1, 0))
            down[y * width + x] = _link(colour, y, x, max(y - 1, 0), x)
    red, green, blue = red / members, green / members, blue / members
    nearby, level = joined.copy(), np.full(height * width, _NEARBY_LINK, float32)
    for y in range(height):
        _spread(joined, across, line, y * width, 1, width)
        _spread(nearby, level, line, y * width, 1, width)
    for x in range(width):
        _spread(joined, down, line, x, width, height)
        _spread(nearby, level, line, x, width, height)
    values, table = np.empty(PLANES, float32), np.empty((4, PLANES), uint8)
    for y in range(height):
        for x in range(width):
            at = (y * width + x) * PLANES
            here = _values(planes, y, x)
            possible = (here > low - _DISTINCT) & (here < high)
            support = where(possible, load(joined, at, PLANES), 0)
            share = support / (joined[y, x, PLANES - 1] + float32(0.01))
            near = where(possible, load(nearby, at, PLANES), 0) / (
                nearby[y, x, PLANES - 1] + float32(0.01)
            )
            gap = magnitude(red - colour[y, x, 0]) + magnitude(green - colour[y, x, 1])
            gap = gap + magnitude(blue - colour[y, x, 2])
            store(values, 0, minimum(maximum(here, low), high))
            own = _best(share + near * 0.02)
            other = magnitude(here - values[own]) > _DISTINCT
            like = _best(where(other, sqrt(near) / (gap + 20), 0))
            far = _best(where(near > _FAR_SHARE, high + 1 - here, near))
            store(table, 0, to_bytes(share * 191 + 64))
            store(table, PLANES, to_bytes(sqrt(near) * 191 + 64))
            store(table, 2 * PLANES, to_bytes(gap * 191 / (gap + 40) + 64))
            store(table, 3 * PLANES, to_bytes(support * 191 / (support + 4) + 64))
            for k, lane in enumerate((own, like, far)):
                offers[k, y, x] = values[lane]
                for i in range(4):
                    clues[4 * k + i, y, x] = table[i, lane]
