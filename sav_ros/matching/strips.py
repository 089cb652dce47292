"""Small rectified strips, cut from raw images along an epipolar curve, and NCC along them.

A direction is (u, v, 1) in a frame whose x runs along the baseline. Both cameras see a point at
the same v, and at u values that differ by baseline / depth. Sampling both on one (u, v) grid
therefore undoes distortion, roll and toe-in for just the pixels that a point needs.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from sav_ros.geometry.lens import project, unproject
from sav_ros.images import Array

TEMPLATE_RADIUS = 6
MAX_TANGENT = 6.0  # 80 degrees from straight ahead
MIN_VARIANCE = 0.01  # Of grey levels: a window with less is flat.
_KNOT = 8  # The lens is evaluated every so many samples, and interpolated between.


class View(NamedTuple):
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


@njit(cache=True, nogil=True)
def pixel_at(view: View, u: float, v: float) -> tuple[float, float]:
    """The full-size pixel that sees a direction; NaN if the lens does not."""
    r = view.rotation
    x = r[0, 0] * u + r[0, 1] * v + r[0, 2]
    y = r[1, 0] * u + r[1, 1] * v + r[1, 2]
    return project(view.lens, x, y, r[2, 0] * u + r[2, 1] * v + r[2, 2])


@njit(cache=True, nogil=True)
def is_inside(view: View, x: float, y: float, border: float) -> bool:
    """Whether a full-size pixel is at least `border` pixels from the image's outer edge."""
    height, width = view.image.shape
    x, y = x + 0.5, y + 0.5
    return (
        border <= x <= width * view.scale - border and border <= y <= height * view.scale - border
    )


@njit(cache=True, nogil=True, error_model="numpy")
def grid_at(view: View, x: float, y: float) -> Grid:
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


@njit(cache=True, nogil=True)
def moved(grid: Grid, across: float, down: float) -> Grid:
    """The same grid, centred so many steps away."""
    u = grid.u + across * grid.du + down * grid.lean
    return Grid(u, grid.v + down * grid.dv, grid.du, grid.dv, grid.lean)


@njit(cache=True, nogil=True)
def visible_span(view: View, grid: Grid, low: float, high: float, border: float) -> tuple[int, int]:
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


@njit(cache=True, nogil=True)
def _sees(view: View, grid: Grid, offset: int, border: float) -> bool:
    x, y = pixel_at(view, grid.u + offset * grid.du * view.scale, grid.v)
    return is_inside(view, x, y, border)


@njit(cache=True, nogil=True)
def cut_strip(view: View, grid: Grid, first: int, last: int, radius: int) -> Array:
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
            knots[0, i, j], knots[1, i, j] = x / view.scale, y / view.scale
    # Along the knots' rows first, so that every row of the strip is a blend of two long lines.
    lines = np.empty((2, knots.shape[1], columns), np.float32)
    for axis in range(2):
        for i in range(knots.shape[1]):
            for j in range(columns):
                before, after = knots[axis, i, j // _KNOT], knots[axis, i, j // _KNOT + 1]
                lines[axis, i, j] = before + (after - before) * np.float32(j % _KNOT / _KNOT)
    strip = np.empty((rows, columns), np.float32)
    xs, ys = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for row in range(rows):
        i, share = row // _KNOT, np.float32(row % _KNOT / _KNOT)
        _blend(lines[0, i], lines[0, i + 1], share, view.image.shape[1], xs)
        _blend(lines[1, i], lines[1, i + 1], share, view.image.shape[0], ys)
        _sample(view.image, xs, ys, strip[row])
    return strip


@njit(cache=True, nogil=True)
def _blend(before: Array, after: Array, share: np.float32, size: int, out: Array) -> None:
    """Coordinates between two lines, kept within the image. NaN becomes 0."""
    limit = np.float32(size - 1.002)
    for j in range(len(out)):
        value = before[j] + (after[j] - before[j]) * share
        value = value if value > 0 else np.float32(0)
        out[j] = value if value < limit else limit


@njit(cache=True, nogil=True, fastmath=True)
def _sample(image: Array, x: Array, y: Array, out: Array) -> None:
    flat, width, one = image.ravel(), np.uint32(image.shape[1]), np.uint32(1)
    for j in range(len(out)):
        column, row = np.uint32(x[j]), np.uint32(y[j])
        across, down, at = x[j] - np.float32(column), y[j] - np.float32(row), row * width + column
        a, b = np.float32(flat[at]), np.float32(flat[at + one])
        c, d = np.float32(flat[at + width]), np.float32(flat[at + width + one])
        top, bottom = a + (b - a) * across, c + (d - c) * across
        out[j] = top + (bottom - top) * down


@njit(cache=True, nogil=True, fastmath=True)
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


@njit(cache=True, nogil=True)
def best_apart(values: Array, winner: int, distance: int, default: float) -> float:
    """The largest value at least `distance` places from the winner."""
    best = default
    for k in range(len(values)):
        if abs(k - winner) >= distance:
            best = max(best, values[k])
    return best


@njit(cache=True, nogil=True)
def parabola_peak(before: Any, peak: Any, after: Any) -> Any:
    """Where, from -0.5 to 0.5, the curve through three scores is highest."""
    return 0.5 * (after - before) / (peak - before + (peak - after) + 1e-9)
