"""Fitting a homography to matched points, and how well those points pin it down."""

import cv2
import numpy as np
from scipy.optimize import least_squares

from sav_ros.images import Array
from sav_ros.matching.warping import facing, homogeneous, jacobian, mapped

_MIN_MATCHES = 6
_MAX_TILT = 25
_MAX_ZOOM = 50
_CAUCHY_WIDTH = 2.385


def consensus(source: Array, target: Array, tolerance: float) -> Array | None:
    """The homography that most of N x 2 matches agree on within `tolerance` target pixels.

    None if there is none, or no camera could have such a view.
    """
    if len(source) < _MIN_MATCHES:
        return None
    matrix, agree = cv2.findHomography(
        source, target, cv2.USAC_MAGSAC, tolerance, maxIters=20000, confidence=0.999
    )
    if matrix is None or agree.sum() < _MIN_MATCHES:
        return None
    centre = source[agree.ravel() > 0].mean(axis=0)
    return facing(matrix, centre) if plausible(matrix, centre) else None


def plausible(matrix: Array, point: Array) -> bool:
    """Whether the map near `point` is a view of a plane's front: not mirrored, not collapsed."""
    local = jacobian(matrix, point)
    if not np.isfinite(local).all():
        return False
    return bool(
        _MAX_ZOOM**-2 < np.linalg.det(local) < _MAX_ZOOM**2 and np.linalg.cond(local) < _MAX_TILT
    )


def polished(matrix: Array, source: Array, target: Array) -> Array:
    """Refit to nearly right matches, with a Cauchy loss whose scale follows their scatter."""
    # The entry that weighs most in the third term stays as it is, which fixes the overall scale.
    free = np.arange(9) != 6 + np.abs(homogeneous(source) * matrix[2]).sum(axis=0).argmax()

    def filled(entries: Array) -> Array:
        whole = matrix.flatten()
        whole[free] = entries
        return whole.reshape(3, 3)

    for _ in range(2):  # The scatter is known better once the fit is.
        matrix = filled(
            least_squares(
                lambda entries: _misses(filled(entries), source, target).ravel(),
                matrix.ravel()[free],
                lambda entries: _slopes(filled(entries), source).reshape(-1, 9)[:, free],
                x_scale="jac",
                ftol=1e-4,
                loss=_cauchy_of_distance,
                f_scale=_cauchy_scale(_misses(matrix, source, target)),
            ).x
        )
    return matrix


def standard_error(matrix: Array, source: Array, target: Array, points: Array) -> float:
    """The mean standard error of where `matrix` puts `points`, in target pixels.

    Neighbouring matches err alike (lens distortion, a bent sheet), so the matches count as
    3 x 3 independent regions, each left out in turn, and not as N independent points.
    """
    slopes, misses = _slopes(matrix, source), _misses(matrix, source, target)
    weights = 1 / np.hypot(1, np.linalg.norm(misses, axis=1, keepdims=True) / _cauchy_scale(misses))
    sizes = np.linalg.norm(slopes, axis=(0, 1))
    rows, sides = weights[..., None] * slopes / sizes, weights * misses
    cell = (3 * (source - source.min(axis=0)) / (np.ptp(source, axis=0) + 1)).astype(int)
    region = cell @ (1, 3)
    steps = [
        np.linalg.lstsq(rows[region != k].reshape(-1, 9), sides[region != k].ravel(), 1e-6)[0]
        / sizes
        for k in np.unique(region)
    ]
    moves = _slopes(matrix, points) @ np.transpose(steps)
    return float(np.sqrt((len(steps) - 1) * moves.var(axis=2).sum(axis=1)).mean())


def _slopes(matrix: Array, points: Array) -> Array:
    """N x 2 x 9: how each mapped point moves with each entry of the matrix."""
    scaled = homogeneous(points)
    scaled /= (scaled @ matrix[2])[:, None]
    slopes = np.zeros((len(points), 2, 9))
    slopes[:, 0, :3] = slopes[:, 1, 3:6] = scaled
    slopes[:, :, 6:] = -(scaled @ matrix[:2].T)[:, :, None] * scaled[:, None]
    return slopes


def _misses(matrix: Array, source: Array, target: Array) -> Array:
    return np.nan_to_num(mapped(matrix, source) - target, nan=1e6)


def _cauchy_scale(misses: Array) -> float:
    return max(_CAUCHY_WIDTH * float(np.median(np.linalg.norm(misses, axis=1))), 0.05)


def _cauchy_of_distance(squares: Array) -> Array:
    """A loss and its two derivatives, for SciPy, whose own would judge a match's x and y apart."""
    distances = np.repeat(squares[0::2] + squares[1::2], 2)
    return np.array([np.log1p(distances) / 2, 1 / (1 + distances), np.zeros_like(distances)])
