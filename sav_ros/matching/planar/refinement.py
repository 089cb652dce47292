"""From a rough homography to a sub-pixel one, by warping both views alike and aligning patches."""

from dataclasses import dataclass

import cv2
import numpy as np

from sav_ros.images import Array
from sav_ros.matching.patches import aligned, contrast_normalised, strongest_corners
from sav_ros.matching.planar.homography import consensus, plausible, polished
from sav_ros.matching.warping import framed, grid, inside, jacobian, mapped, warped

_PATCH = 17
_MIN_CORRELATION = 0.6
_MIN_INLIERS = 16


@dataclass(frozen=True)
class Round:
    """One pass of warping, aligning and refitting."""

    side: int  # of a square with the largest area that the two views are warped to
    patches: int
    levels: int  # of the pyramid: each doubles how far off the homography may be
    tolerance: float  # warped pixels within which a patch agrees


ROUGH_ROUNDS = (Round(320, 300, 2, 1.5), Round(400, 400, 1, 1.5))
FINE_ROUNDS = (Round(1000, 1500, 1, 3.0),)


@dataclass(frozen=True)
class Alignment:
    """A homography, and the patches that bear it out."""

    homography: Array  # 3 x 3, fixed -> moving
    fixed: Array  # N x 2 pixels
    moving: Array  # N x 2 pixels
    share: float  # of the textured patches in the overlap, those that agree


def overlap(matrix: Array, fixed: Array, moving: Array) -> Array:
    """Points of the fixed image that cover all that the two share, whichever shows more."""
    points = np.vstack(
        [grid(fixed.shape, 24), mapped(np.linalg.inv(matrix), grid(moving.shape, 24))]
    )
    return points[inside(points, fixed.shape) & inside(mapped(matrix, points), moving.shape)]


def refined(
    fixed: Array, moving: Array, matrix: Array, rounds: tuple[Round, ...]
) -> Alignment | None:
    """Refine `matrix` between two grey images; None if their patches do not bear it out."""
    result = None
    for step in rounds:
        if (result := _refined_once(fixed, moving, matrix, step)) is None:
            return None
        matrix = result.homography
    return result


def _refined_once(fixed: Array, moving: Array, matrix: Array, step: Round) -> Alignment | None:
    shared = overlap(matrix, fixed, moving)
    if len(shared) < 8 or not plausible(matrix, centre := shared.mean(axis=0)):
        return None
    from_fixed, size = _canvas(jacobian(matrix, centre), shared, step.side)
    from_moving = from_fixed @ np.linalg.inv(matrix)
    first = warped(fixed, from_fixed, size, centre)
    second = warped(moving, from_moving, size, mapped(matrix, centre[None])[0])
    seen = _seen(fixed, from_fixed, size) & _seen(moving, from_moving, size)
    # Corners are chosen before normalising, which makes noise look as good as real detail.
    points = strongest_corners(first, step.patches, _PATCH // 2, seen)
    first, second = contrast_normalised(first), contrast_normalised(second)
    found, correlation = aligned(first, second, points, points, _PATCH, step.levels)
    source, target = (x[correlation > _MIN_CORRELATION] for x in (points, found))
    if (correction := consensus(source, target, step.tolerance)) is None:
        return None

    # Real lenses and sheets bend a little, so the fit also weighs patches outside the tolerance,
    # and it is made in the moving image's pixels, where the error counts.
    near = np.linalg.norm(mapped(correction, source) - target, axis=1) < 2.5 * step.tolerance
    to_moving = np.linalg.inv(from_moving)
    in_fixed, in_moving = mapped(np.linalg.inv(from_fixed), source), mapped(to_moving, target)
    near &= inside(in_moving, moving.shape)
    if near.sum() < _MIN_INLIERS:
        return None
    matrix = polished(to_moving @ correction @ from_fixed, in_fixed[near], in_moving[near])
    miss = np.linalg.norm(mapped(from_moving @ matrix, in_fixed) - target, axis=1)
    agree = near & (miss < step.tolerance)
    if agree.sum() < _MIN_INLIERS:
        return None
    return Alignment(matrix, in_fixed[agree], in_moving[agree], agree.sum() / len(points))


def _canvas(local: Array, shared: Array, side: int) -> tuple[Array, tuple[int, int]]:
    """The overlap, squeezed in each direction to the detail that the poorer view has there."""
    _, scales, directions = np.linalg.svd(local)
    linear = directions.T @ np.diag(scales.clip(max=1)) @ directions
    shared = shared.mean(axis=0) + 1.05 * (shared - shared.mean(axis=0))
    area = np.prod(framed(linear, shared)[1])
    return framed(linear * min(side / np.sqrt(area), 1), shared)


def _seen(image: Array, matrix: Array, size: tuple[int, int]) -> Array:
    """uint8 mask of the canvas: 1 where a whole patch shows the image."""
    mask = cv2.warpPerspective(
        np.ones(image.shape, np.uint8), matrix, size, flags=cv2.INTER_NEAREST
    )
    kernel = np.ones((_PATCH, _PATCH), np.uint8)
    return cv2.erode(mask, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
