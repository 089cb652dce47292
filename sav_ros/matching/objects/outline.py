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
_SLACK = 0.25  # Pixels of disparity: a smaller departure from the object's own is noise.
_SHARPNESS = 8  # The power of its contrast by which an edge counts as a rival.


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

    The columns are the line's own row or column, the disparity near its end, the last position
    that is surely on the object, and the first that is surely off it or off the box.
    """
    count, length = members.shape if side.dx else members.shape[::-1]
    step, sign = lattice.across if side.dx else lattice.down, side.dx + side.dy
    lines, found = np.empty((count, 4)), 0
    for line in range(count):
        x, y, end, total, taken = 0, 0, 0.0, 0.0, 0
        for back in range(length):
            k = length - 1 - back if sign > 0 else back
            i, j = (line, k) if side.dx else (k, line)
            if members[i, j]:
                if not taken:
                    x, y = lattice.x + j * lattice.across, lattice.y + i * lattice.down
                    end = samples[i, j]
                total, taken = total + samples[i, j], taken + 1
                if taken * step >= SPILL:
                    break
        if not taken:
            continue
        start = inner = outer = x * side.dx + y * side.dy
        while (outer := outer + 1) <= side.limit:
            x, y = x + side.dx, y + side.dy
            gap = abs(product / depth[y, x] - end)
            if gap > 2 * NOISE:
                break
            if gap <= 2 * NOISE and outer < start + step:
                inner = outer
        lines[found, 0], lines[found, 1] = y if side.dx else x, total / taken
        lines[found, 2], lines[found, 3] = inner, outer
        found += 1
    return lines[:found]


@kernel
def nearness(lines: Array, disparity: float) -> Array:
    """Each line's disparity over the object's, smoothed to a straight line along the side."""
    half = (len(lines) + 1) // 2
    first, last = _median(lines[:half, 1]), _median(lines[-half:, 1])
    start, stop = _median(lines[:half, 0]), _median(lines[-half:, 0])
    offset, rise = _beyond_noise((first + last) / 2 - disparity), _beyond_noise(last - first)
    ratios = np.empty(len(lines))
    for k in range(len(lines)):
        along = (lines[k, 0] - (start + stop) / 2) / max(stop - start, 1)
        ratios[k] = max(1 + (offset + rise * along) / disparity, 0.1)
    return ratios


@kernel
def _beyond_noise(change: float) -> float:
    return change * min(max(abs(change) / _SLACK - 1, 0), 1)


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
        squares += weights[k] * (k - best) ** 2
    return place, math.sqrt(squares / total)


@kernel
def reach(
    image: Array, lines: Array, disparity: float, side: Side, inward: float
) -> tuple[float, float]:
    """How far the object reaches from the principal point, and the standard error of that.

    Both are pixels at the object's `disparity`. The outline may lie `inward` of the `rim`.
    """
    ratios = nearness(lines, disparity)
    chosen, inner, outer = outermost(lines, ratios, side)
    # Steps lie between two pixels.
    first = math.floor(inner + side.principal - inward) + 0.5 - side.principal
    steps = contrasts(image, lines, ratios, chosen, side, first, int(outer + _BAND - first) + 1)
    place, doubt = strongest(steps, inner + 0.5 - first, (inward + outer - inner) / 2)
    return first + place, doubt
