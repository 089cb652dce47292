"""Small rectified strips, cut from raw images along an epipolar curve, and NCC along them.

A direction is (u, v, 1) in a frame whose x runs along the baseline. Both cameras see a point at
the same v, and at u values that differ by baseline / depth. Sampling both on one (u, v) grid
therefore undoes distortion, roll and toe-in for just the pixels that a point needs.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sav_ros.geometry.lens import project, unproject
from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel, loose_kernel
from sav_ros.kernels.vectors import (
    Vec,
    cast,
    clip,
    distance,
    first_true,
    gather,
    load,
    maximum,
    ramp,
    smallest,
    splat,
    store,
)

TEMPLATE_RADIUS = 6
MAX_TANGENT = 6.0  # 80 degrees from straight ahead
MIN_VARIANCE = 0.01  # Of grey levels: a window with less is flat.
_LANES = 16
_NUDGE = 1e-3  # Pixels: keeps rounding from scattering a whole coordinate over two pixels.
_KNOT = 8  # The lens is evaluated every so many samples, and interpolated between.


class Level(NamedTuple):
    """One camera's grey image, shrunk `scale` times. `rotation` takes (u, v, 1) to its frame."""

    image: Array
    scale: float
    lens: Array
    rotation: Array


class Grid(NamedTuple):
    """A direction, and the steps in u and v that each move one full-size pixel there.

    `lean` is the change in u with each step down, which shears a window to suit a slanted surface.
    """

    u: float
    v: float
    du: float
    dv: float
    lean: float


@kernel
def pixel_at(view: Level, u: float, v: float) -> tuple[float, float]:
    """The full-size pixel that sees a direction; NaN if the lens does not."""
    r = view.rotation
    x = r[0, 0] * u + r[0, 1] * v + r[0, 2]
    y = r[1, 0] * u + r[1, 1] * v + r[1, 2]
    return project(view.lens, x, y, r[2, 0] * u + r[2, 1] * v + r[2, 2])


@kernel
def is_inside(view: Level, x: float, y: float, border: float) -> bool:
    """Whether a full-size pixel is at least `border` pixels from the image's outer edge."""
    height, width = view.image.shape
    x, y = x + 0.5, y + 0.5
    return (
        border <= x <= width * view.scale - border and border <= y <= height * view.scale - border
    )


@kernel
def grid_at(view: Level, x: float, y: float) -> Grid:
    """The grid centred on a full-size pixel; its steps are NaN if the pixel has no direction."""
    a, b, c = unproject(view.lens, x, y)
    r, h = view.rotation, 1e-6
    z = max(r[0, 2] * a + r[1, 2] * b + r[2, 2] * c, 0.0)
    u = (r[0, 0] * a + r[1, 0] * b + r[2, 0] * c) / z
    v = (r[0, 1] * a + r[1, 1] * b + r[2, 1] * c) / z
    if not max(abs(u), abs(v)) < MAX_TANGENT:
        return Grid(u, v, np.nan, np.nan, 0.0)
    (x0, y0), (x1, y1) = pixel_at(view, u, v), pixel_at(view, u + h, v)
    x2, y2 = pixel_at(view, u, v + h)
    return Grid(u, v, h / math.hypot(x1 - x0, y1 - y0), h / math.hypot(x2 - x0, y2 - y0), 0.0)


@kernel
def moved(grid: Grid, across: float, down: float) -> Grid:
    """The same grid, centred so many steps away."""
    u = grid.u + across * grid.du + down * grid.lean
    return Grid(u, grid.v + down * grid.dv, grid.du, grid.dv, grid.lean)


@kernel
def visible_span(
    view: Level, grid: Grid, low: float, high: float, border: float
) -> tuple[int, int]:
    """The first and last whole offsets, in the view's pixels, that cover `low` to `high` steps
    along the curve and land in the image. The last is below the first if none does."""
    step = grid.du * view.scale
    first = math.floor(max(low * grid.du, -MAX_TANGENT - grid.u) / step + 1e-3)
    last = math.ceil(min(high * grid.du, MAX_TANGENT - grid.u) / step - 1e-3)
    for stride in (_KNOT, 1):  # Each end comes in by long strides, then by short ones.
        while first <= last and not _sees(view, grid, min(first + stride - 1, last), border):
            first += stride
        while first <= last and not _sees(view, grid, max(last - stride + 1, first), border):
            last -= stride
    return first, last


@kernel
def _sees(view: Level, grid: Grid, offset: int, border: float) -> bool:
    x, y = pixel_at(view, grid.u + offset * grid.du * view.scale, grid.v)
    return is_inside(view, x, y, border)


@kernel
def cut_strip(view: Level, grid: Grid, first: int, last: int, radius: int) -> Array:
    """float32 samples that hold a window of `radius` around each offset from `first` to `last`.

    One sample is one of the view's pixels. Edge pixels repeat beyond the image.
    """
    rows, columns = 2 * radius + 1, last - first + 2 * radius + 1
    knots = np.empty((2, rows // _KNOT + 2, columns // _KNOT + 2), np.float32)
    for i in range(knots.shape[1]):
        for j in range(knots.shape[2]):
            at = moved(
                grid, (first - radius + j * _KNOT) * view.scale, (i * _KNOT - radius) * view.scale
            )
            x, y = pixel_at(view, at.u, at.v)
            knots[0, i, j], knots[1, i, j] = x / view.scale + _NUDGE, y / view.scale + _NUDGE
    # Along the knots' rows first, so that every row of the strip is a blend of two long lines.
    lines = np.zeros((2, knots.shape[1], columns + _LANES), np.float32)
    for axis in range(2):
        for i in range(knots.shape[1]):
            for j in range(columns):
                before, after = knots[axis, i, j // _KNOT], knots[axis, i, j // _KNOT + 1]
                lines[axis, i, j] = before + (after - before) * np.float32(j % _KNOT / _KNOT)
    # A row's last vector runs on into the next row, which then overwrites it.
    strip, (height, width) = np.empty(rows * columns + _LANES, np.float32), view.image.shape
    xs, ys = lines[0], lines[1]
    for row in range(rows):
        for j in range(0, columns, _LANES):
            x, y = _between(xs, row, j, width), _between(ys, row, j, height)
            store(strip, row * columns + j, _sampled(view.image, x, y))
    return strip[: rows * columns].reshape(rows, columns)


@inline
def _between(lines: Array, row: int, column: int, size: int) -> Vec:
    """Coordinates between two lines of knots, kept within the image. NaN becomes 0."""
    at = row // _KNOT * lines.shape[1] + column
    before, after = load(lines, at, _LANES), load(lines, at + lines.shape[1], _LANES)
    return clip(before + (after - before) * (row % _KNOT / _KNOT), 0, size - 1.002)


@inline
def _sampled(image: Array, x: Vec, y: Vec) -> Vec:
    column, row = cast(x, np.int32), cast(y, np.int32)
    at, across = row * image.shape[1] + column, x - cast(column, np.float32)
    top, bottom = _along(image, at, across), _along(image, at + image.shape[1], across)
    return top + (bottom - top) * (y - cast(row, np.float32))


@inline
def _along(image: Array, at: Vec, share: Vec) -> Vec:
    starts = at - ramp(np.int32, _LANES)
    start = np.int32(smallest(maximum(starts, 0)))
    if first_true(distance(starts, splat(start, np.int32, _LANES)) > 0) == _LANES:
        # Neighbours along one row, as in a rectified image, need no gathering.
        first = cast(load(image, start, _LANES), np.float32)
        second = cast(load(image, start + 1, _LANES), np.float32)
    else:
        both = cast(gather(image, at, np.uint16), np.int32)
        first, second = cast(both & 255, np.float32), cast(both >> 8, np.float32)
    return first + (second - first) * share


@loose_kernel
def correlate(patch: Array, strip: Array, weights: Array) -> Array:
    """Weighted zero-mean NCC of the patch's centre with each window of a strip; 0 where flat.

    Patch and strip are cut with one radius. `weights` is a square no larger, and sums to 1.
    """
    count, side = strip.shape[1] - len(patch) + 1, len(weights)
    skip = (len(patch) - side) // 2
    centre = patch[skip : skip + side, skip : skip + side]
    mean = np.float32((weights * centre).sum())
    spread = (weights * (centre - mean) ** 2).sum()
    total, squares = np.zeros(count, np.float32), np.zeros(count, np.float32)
    scores = np.zeros(count, np.float32)
    for i in range(side):
        for j in range(side):
            weight, line = weights[i, j], strip[skip + i, skip + j :]
            deviation = centre[i, j] - mean
            for k in range(count):
                value = line[k] - mean  # Near zero where it matters, which float32 needs.
                weighted = weight * value
                total[k] += weighted
                squares[k] += weighted * value
                scores[k] += weighted * deviation
    for k in range(count):
        variance = squares[k] - total[k] * total[k]
        scores[k] = (
            scores[k] / math.sqrt(spread * variance) if min(spread, variance) > MIN_VARIANCE else 0
        )
    return scores


@kernel
def best_apart(values: Array, winner: int, distance: int, default: float) -> float:
    """The largest value at least `distance` places from the winner."""
    best = default
    for k in range(len(values)):
        if abs(k - winner) >= distance:
            best = max(best, values[k])
    return best


@kernel
def parabola_peak(before: Any, peak: Any, after: Any) -> Any:
    """Where, from -0.5 to 0.5, the curve through three scores is highest."""
    return 0.5 * (after - before) / (peak - before + (peak - after) + 1e-9)
