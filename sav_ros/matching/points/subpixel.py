"""Sub-pixel matches: fitting a slanted plane to a window whose match is roughly known."""

import math
from typing import NamedTuple

import numpy as np

from sav_ros.geometry.triangulation import solve_in_place
from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel, loose_kernel

_MIN_NOISE = 0.5  # Grey levels: even a perfect match has been rounded.


class Plane(NamedTuple):
    """The window's (x, y) lies at (x + shift + stretch * x + shear * y, y + lift) in the other.

    `lift` takes up calibration error. `score` is the weighted NCC under this warp, and `sigma` the
    standard error of `shift`.
    """

    shift: float
    stretch: float
    shear: float
    lift: float
    score: float
    sigma: float


@loose_kernel
def support(patch: Array, radius: int, spread: float, likeness: float) -> Array:
    """Weights that sum to 1, for the patch's centre: near and alike suggests the same surface.

    They fall off over `spread` pixels, and over `likeness` times the window's own contrast.
    """
    middle, side = len(patch) // 2, 2 * radius + 1
    window = patch[middle - radius : middle + radius + 1, middle - radius : middle + radius + 1]
    tolerance = likeness * window.std() + 2
    weights = np.empty((side, side), np.float32)
    for i in range(side):
        for j in range(side):
            far = ((i - radius) ** 2 + (j - radius) ** 2) / (2 * spread**2)
            weights[i, j] = math.exp(-far - abs(window[i, j] - patch[middle, middle]) / tolerance)
    return weights / weights.sum()


@kernel
def fit_plane(patch: Array, strip: Array, weights: Array, start: Plane, slack: float) -> Plane:
    """Gauss-Newton from `start`, with gain and bias free. Shifts count from the strip's middle.

    Where texture does not settle them, the slant stays near `start`'s, and the lift within `slack`.
    """
    radius = len(weights) // 2
    shift, stretch, shear, lift = start[:4]
    own = _warped(patch, radius + 1, 0.0, 0.0, 0.0, 0.0)
    spread = _normalise(own, weights)
    score, sigma = 0.0, np.inf
    terms = np.empty(5)
    for _ in range(10):
        other = _warped(strip, radius + 1, shift, stretch, shear, lift)
        _normalise(other, weights)
        normal, sides, error = np.zeros((5, 5)), np.zeros((5, 2)), 0.0
        for i in range(1, 2 * radius + 2):
            for j in range(1, 2 * radius + 2):
                across = own[i, j + 1] - own[i, j - 1] + other[i, j + 1] - other[i, j - 1]
                down = own[i + 1, j] - own[i - 1, j] + other[i + 1, j] - other[i - 1, j]
                across /= 4 * (1 + stretch)
                terms[0], terms[1] = across, across * (j - radius - 1)
                terms[2], terms[3], terms[4] = across * (i - radius - 1), down / 4, 1.0
                weight, residual = weights[i - 1, j - 1], own[i, j] - other[i, j]
                error += weight * residual**2
                for r in range(5):
                    sides[r, 0] += weight * terms[r] * residual
                    for c in range(5):
                        normal[r, c] += weight * terms[r] * terms[c]
        score = 1 - error / 2
        # The variance of a weighted mean of the residuals, taking 4 neighbours as 1 sample.
        noise = 4 * (error + (_MIN_NOISE / spread) ** 2) * (weights * weights).sum()
        drift = (0.0, stretch - start.stretch, shear - start.shear, lift - start.lift)
        for k, prior in enumerate((4.0, 0.1, 0.15, slack)):
            normal[k, k] += noise / prior**2
            sides[k, 0] -= noise / prior**2 * drift[k]
        sides[0, 1] = 1
        solve_in_place(normal, sides)
        sigma = math.sqrt(noise * sides[0, 1])
        damping = 1 / max(1.0, abs(sides[0, 0]), 5 * abs(sides[1, 0]), 5 * abs(sides[2, 0]))
        shift += damping * sides[0, 0]
        stretch = min(max(stretch + damping * sides[1, 0], -0.6), 1.0)
        shear += damping * sides[2, 0]
        lift += damping * sides[3, 0]
        if (
            abs(sides[0, 0]) + abs(sides[3, 0]) + radius * (abs(sides[1, 0]) + abs(sides[2, 0]))
            < 0.05
        ):
            break
    return Plane(shift, stretch, shear, lift, score, sigma)


@loose_kernel
def _warped(
    strip: Array, radius: int, shift: float, stretch: float, shear: float, lift: float
) -> Array:
    """The window around the strip's middle under a `Plane`'s warp, interpolated linearly."""
    rows, columns = strip.shape
    window = np.empty((2 * radius + 1, 2 * radius + 1))
    for i in range(-radius, radius + 1):
        y = min(max(rows // 2 + i + lift, 0), rows - 1.001)
        above, below, down = strip[int(y)], strip[int(y) + 1], y - int(y)
        for j in range(-radius, radius + 1):
            x = min(max(columns // 2 + j + shift + stretch * j + shear * i, 0), columns - 1.001)
            k, across = int(x), x - int(x)
            top = above[k] + (above[k + 1] - above[k]) * across
            bottom = below[k] + (below[k + 1] - below[k]) * across
            window[i + radius, j + radius] = top + (bottom - top) * down
    return window


@loose_kernel
def _normalise(window: Array, weights: Array) -> float:
    """Give a window with a one-sample rim zero mean and unit variance; return its deviation."""
    mean = squares = 0.0
    for i in range(len(weights)):
        for j in range(len(weights)):
            mean += weights[i, j] * window[i + 1, j + 1]
            squares += weights[i, j] * window[i + 1, j + 1] ** 2
    deviation = math.sqrt(max(squares - mean * mean, 1e-4))
    window -= mean
    window /= deviation
    return deviation
