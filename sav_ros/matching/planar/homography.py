"""Fitting a homography to matched points, and how well those points pin it down."""

import cv2
import numpy as np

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
    for _ in range(8):
        matrix = matrix + _step(*_linearised(matrix, source, target)).reshape(3, 3)
    return matrix


def standard_error(matrix: Array, source: Array, target: Array, points: Array) -> float:
    """The mean standard error of where `matrix` puts `points`, in target pixels.

    Neighbouring matches err alike (lens distortion, a bent sheet), so the matches count as
    3 x 3 independent regions, each left out in turn, and not as N independent points.
    """
    slopes, residuals, weights = _linearised(matrix, source, target)
    cell = (3 * (source - source.min(axis=0)) / (np.ptp(source, axis=0) + 1)).astype(int)
    region = cell @ (1, 3)
    steps = [_step(slopes, residuals, weights * (region != k)) for k in np.unique(region)]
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


def _linearised(matrix: Array, source: Array, target: Array) -> tuple[Array, Array, Array]:
    residuals = np.nan_to_num(target - mapped(matrix, source), nan=1e6)
    distance = np.linalg.norm(residuals, axis=1)
    scale = max(_CAUCHY_WIDTH * float(np.median(distance)), 0.05)
    return _slopes(matrix, source), residuals, 1 / (1 + (distance / scale) ** 2)


def _step(slopes: Array, residuals: Array, weights: Array) -> Array:
    """The Gauss-Newton change of the 9 entries; the shortest, since their overall scale is free."""
    rows = slopes.reshape(-1, 9)
    weighted = rows.T * np.repeat(weights, 2)
    normal = weighted @ rows
    balance = np.outer(*[1 / np.sqrt(normal.diagonal() + 1e-12)] * 2)
    inverse = np.linalg.pinv(normal * balance, 1e-12, hermitian=True) * balance
    return inverse @ (weighted @ residuals.ravel())
