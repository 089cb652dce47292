"""Where an object ends. Depth says so to a few pixels, and the picture says which of them."""

import math
from typing import NamedTuple

import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel
from sav_ros.matching.objects.surfaces import NOISE, Lattice

SPILL = 5.0
"""Pixels by which a matcher may carry a surface past its outline."""

_BAND = 3.0  # Lines that end within so many pixels of the outermost show the same stretch.
_FITTED, _FITTED_SHARE = 10, 0.15  # Pixels, or of the box, that give the depth at an outline.
_BLURRED = 2  # Pixels at an outline whose depth is mixed with the background's.
_SHARPNESS = 8  # The power of its contrast by which an edge counts as a rival.
_EDGE_NOISE = 0.1  # Pixels, in an edge's own disparity.
_SHAPELESS = 32  # Pixels. Depth hardly shows whether a narrower thing is flat or round.
_ROUND_SHARE = 0.6
_RIVAL_SIGMA = 1.5  # Standard errors of a size: for each pixel to a rival edge,
_TURNING_SIGMA = 0.3  # for each pixel owed to a side's own depth,
_EDGE_SIGMA = 0.5  # for each pixel that the right picture moves it,
_SIDE_SIGMA = 0.12  # and of the difference between two sides' disparities.


class Side(NamedTuple):
    """One of an object's four sides. Positions are x * dx + y * dy, so they grow outwards."""

    dx: int
    dy: int
    limit: float
    """The position of the box's side."""
    principal: float
    """The position of the principal point."""


@kernel
def rim(
    depth: Array, product: float, samples: Array, members: Array, lattice: Lattice, side: Side
) -> Array:
    """K x 4, for each line of the lattice that crosses the object towards this side.

    The columns are the line's own row or column, the disparity at its end, the last position
    that is surely on the object, and the first that is surely off it or off the box.
    """
    count, length = members.shape if side.dx else members.shape[::-1]
    step, sign = lattice.across if side.dx else lattice.down, side.dx + side.dy
    lines, found = np.empty((count, 4)), 0
    for line in range(count):
        order = -1 if sign > 0 else 1
        own = members[line, ::order] if side.dx else members[::order, line]
        values = samples[line, ::order] if side.dx else samples[::order, line]
        skipped = 0
        while skipped < length and not own[skipped]:
            skipped += 1
        if skipped == length:
            continue
        k, end = length - 1 - skipped if sign > 0 else skipped, values[skipped]
        i, j = (line, k) if side.dx else (k, line)
        x, y = lattice.x + j * lattice.across, lattice.y + i * lattice.down
        stop = skipped + int(max(_FITTED / step, _FITTED_SHARE * length)) + 1
        lines[found, 0] = y if side.dx else x
        lines[found, 1] = _at_first(values[skipped:stop], own[skipped:stop], step)
        start = inner = outer = x * side.dx + y * side.dy
        while (outer := outer + 1) <= side.limit:
            x, y = x + side.dx, y + side.dy
            gap = abs(product / depth[y, x] - end)
            if gap > 2 * NOISE:
                break
            if gap <= 2 * NOISE and outer < start + step:
                inner = outer
        lines[found, 2], lines[found, 3] = inner, outer
        found += 1
    return lines[:found]


@kernel
def _at_first(values: Array, own: Array, step: int) -> float:
    """Where a line through the object's own values starts. Those on the rim itself count little."""
    total = sum_t = sum_d = sum_tt = sum_td = 0.0
    for k in range(len(values)):
        if own[k]:
            t, d = k * step, values[k]
            weight = 1.0 if t >= _BLURRED else 0.01
            total, sum_t, sum_d = total + weight, sum_t + weight * t, sum_d + weight * d
            sum_tt, sum_td = sum_tt + weight * t * t, sum_td + weight * t * d
    spread = sum_tt - sum_t**2 / total + _BLURRED * total  # A short run shows no slope.
    return (sum_d - sum_t * (sum_td - sum_t * sum_d / total) / spread) / total


@kernel
def nearness(lines: Array, disparity: float) -> Array:
    """Each line's disparity over the object's, smoothed to a straight line along the side."""
    half = (len(lines) + 1) // 2
    first, last = _median(lines[:half, 1]), _median(lines[-half:, 1])
    start, stop = _median(lines[:half, 0]), _median(lines[-half:, 0])
    offset, rise = (first + last) / 2 - disparity, last - first
    ratios = np.empty(len(lines))
    for k in range(len(lines)):
        along = (lines[k, 0] - (start + stop) / 2) / max(stop - start, 1)
        ratios[k] = max(1 + (offset + rise * along) / disparity, 0.1)
    return ratios


@kernel
def _median(values: Array) -> float:
    """By insertion, which for a few dozen values is the quickest both to run and to compile."""
    ordered = np.empty(len(values))
    for count, value in enumerate(values):
        k = count
        while k and ordered[k - 1] > value:
            ordered[k], k = ordered[k - 1], k - 1
        ordered[k] = value
    return (ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


@kernel
def outermost(lines: Array, ratios: Array, side: Side) -> tuple[Array, float, float]:
    """The lines that reach furthest in metres, and where they surely are on and off the object.

    Both count pixels from the principal point, as they would at the object's own depth.
    """
    count = len(lines)
    inner, outer = np.empty(count), np.empty(count)
    for k in range(count):
        inner[k] = (lines[k, 2] - side.principal) / ratios[k]
        outer[k] = (lines[k, 3] - side.principal) / ratios[k]
    furthest = -np.inf
    for k in range(max(count - 2, 1)):
        furthest = max(furthest, _median(inner[k : k + 3]))  # One stray line does not count.
    chosen, found = np.empty(count, np.int64), 0
    for k in range(count):
        if inner[k] >= furthest - _BAND:
            chosen[found], inner[found], outer[found] = k, inner[k], outer[k]
            found += 1
    return chosen[:found], _median(inner[:found]), _median(outer[:found])


@kernel
def contrasts(
    image: Array, lines: Array, ratios: Array, chosen: Array, side: Side, first: float, count: int
) -> Array:
    """The mean step in an H x W x C image across the chosen lines, at `count` places from `first`.

    Places are those of `outermost`. There is none past the box, or off the image.
    """
    totals, sign = np.zeros(count), side.dx + side.dy
    size = image.shape[1] if side.dx else image.shape[0]
    for k in chosen:
        line = int(lines[k, 0])
        for place in range(count):
            position = side.principal + (first + place) * ratios[k]
            at = math.floor(sign * position - 0.5)
            if position > side.limit + 1.5 or not 0 <= at < size - 2:
                continue
            share = sign * position - 0.5 - at
            y, x, down, across = (line, at, 0, 1) if side.dx else (at, line, 1, 0)
            for channel in range(image.shape[2]):
                a, b = float(image[y, x, channel]), float(image[y + down, x + across, channel])
                c = float(image[y + 2 * down, x + 2 * across, channel])
                totals[place] += abs((b - a) * (1 - share) + (c - b) * share)
    for place in range(count):
        totals[place] /= len(chosen) * image.shape[2]
    return totals


@kernel
def strongest(steps: Array, expected: float, spread: float) -> tuple[float, float]:
    """The place of the strongest step near `expected`, and how far from it its rivals lie."""
    weights, best = np.empty(len(steps)), 0
    for k in range(len(steps)):
        nearby = math.exp(-0.5 * ((k - expected) / spread) ** 2)
        weights[k] = (steps[k] + 1) ** _SHARPNESS * nearby
        best = k if weights[k] > weights[best] else best
    place = float(best)
    if 0 < best < len(steps) - 1 and steps[best] >= max(steps[best - 1], steps[best + 1]):
        before, after = steps[best] - steps[best - 1], steps[best] - steps[best + 1]
        place += 0.5 * (before - after) / (before + after + 1e-9)
    total = squares = 0.0
    for k in range(len(steps)):
        total += weights[k]
        squares += weights[k] * (k - best) ** 2 * (abs(k - best) > 1)
    return place, math.sqrt(squares / total)


@kernel
def reaches(
    depth: Array, left: Array, right: Array, samples: Array, members: Array, lattice: Lattice,
    box: tuple[float, float, float, float], camera: tuple[float, float, float, float, float],
    disparity: float, inward: float,
) -> Array:  # fmt: skip
    """4 x 4: a row for the left, right, top and bottom, in pixels at the object's `disparity`.

    The columns are how far it reaches from the principal point; how far off that its rivals in the
    picture lie; how much of it is owed to the side's own depth; and by how much disparity its edge
    in the `right` picture lies farther still. `camera` is fx, cx, cy, disparity times depth, and
    the shift at infinity. The outline may lie `inward` of the `rim`.
    """
    (x1, y1, x2, y2), (focal, cx, cy, product, shift) = box, camera
    sides = Side(-1, 0, -x1, -cx), Side(1, 0, x2, cx), Side(0, -1, -y1, -cy), Side(0, 1, y2, cy)
    table = np.zeros((4, 4))
    for row, side in enumerate(sides):
        lines = rim(depth, product, samples, members, lattice, side)
        ratios = nearness(lines, disparity)
        chosen, inner, outer = outermost(lines, ratios, side)
        # Steps lie between two pixels.
        first = math.floor(inner + side.principal - inward) + 0.5 - side.principal
        steps = contrasts(left, lines, ratios, chosen, side, first, int(outer + _BAND - first) + 1)
        place, doubt = strongest(steps, inner + 0.5 - first, (inward + outer - inner) / 2)
        reach = first + place
        table[row, 0], table[row, 1], table[row, 2] = reach, doubt, reach * (1 - _median(ratios))
        if side.dx and right.size and doubt < 1:
            # A matcher smooths away a face that recedes steeply, but both cameras see its far edge.
            span = math.ceil(disparity * (x2 - x1) / focal) + 1
            other = Side(side.dx, 0, np.inf, side.principal - side.dx * shift)
            first = reach - side.dx * disparity - span
            steps = contrasts(right, lines, ratios, chosen, other, first, 2 * span + 1)
            place, doubt = strongest(steps, float(span), float(span))
            farther = side.dx * (place - span)
            table[row, 3] = farther if doubt < 1 and 0 < farther < disparity / 2 else 0
    return table


def extent(
    first: list[float], second: list[float], focal: float, disparity: float
) -> tuple[float, float, float]:
    """The middle, size and standard error of the size, over depth, from two rows of `reaches`."""
    thinness = 1 / (1 + ((first[0] + second[0]) / _SHAPELESS) ** 4)
    shared = min(first[3], second[3]) + _EDGE_NOISE  # A round thing's widest part is not its rim.
    before, after = (
        reach / (1 - (1 - thinness) * max(farther - shared, 0) / disparity) - thinness * turning / 2
        for reach, _, turning, farther in (first, second)
    )
    offset = (after - before) / 2
    # Off the axis a round thing looks wider than a flat one, and a thin one may be either.
    roundness = _ROUND_SHARE * thinness * (1 - 1 / math.hypot(1, offset / focal))
    error = math.hypot(
        _RIVAL_SIGMA * math.hypot(first[1], second[1]),
        _TURNING_SIGMA * math.hypot(first[2], second[2]),
        _EDGE_SIGMA * (before + after - first[0] - second[0]),
        _SIDE_SIGMA * offset / disparity,
    )
    return offset / focal, (before + after) * (1 - roundness) / focal, error / focal
