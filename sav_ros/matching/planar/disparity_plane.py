"""The disparity of a flat, textured region, to a small fraction of a pixel."""

import cv2
import numpy as np
from scipy.optimize import least_squares

from sav_ros.images import Array
from sav_ros.matching.patches import aligned, contrast_normalised, row_correlations
from sav_ros.matching.planar import RegistrationError
from sav_ros.matching.warping import homogeneous, inside

# Patches overlap, so that about this many of them share each error.
PATCHES_PER_ERROR = 4
# Interpolation bias follows the fraction of the disparity, so no number of patches removes it.
SHARED_ERROR_PX = 0.01

_PATCH = 15
_SEEDS = 100
_MIN_POINTS = 8
_MIN_CORRELATION = 0.7
_RIVAL_MARGIN = 0.1


def disparity_plane(
    left: Array, right: Array, points: Array, infinity_shift: float
) -> tuple[Array, Array]:
    """Fit disparity = a x + b y + c at N x 2 pixels of the left of two grey, rectified images.

    Returns (a, b, c), with 0 disparity at infinity, and as rows its 3 independent standard errors.
    """
    points = points.round()[inside(points, left.shape, _PATCH // 2 + 1)]
    first = contrast_normalised(left)
    affine = _rough_affine(first, contrast_normalised(right), points, infinity_shift)
    # With the plane's slant undone, patches look alike in both views and align without bias.
    for _ in range(2):
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        second = cv2.warpAffine(right, affine, left.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
        found, correlation = aligned(first, contrast_normalised(second), points, points, _PATCH)
        found = homogeneous(found) @ affine.T
        kept = (correlation > _MIN_CORRELATION) & inside(found, right.shape, _PATCH // 2)
        _require(int(kept.sum()), len(points))
        design, found = homogeneous(points[kept]), found[kept]
        affine = np.array([_robust_row(design, found[:, k], affine[k]) for k in range(2)])
    noise = 1.48 * np.median(np.abs(found[:, 0] - design @ affine[0]))
    variance = PATCHES_PER_ERROR * noise**2 + len(design) * SHARED_ERROR_PX**2
    _, spreads, directions = np.linalg.svd(design, False)
    deviations = np.sqrt(variance) * directions / spreads[:, None]
    return (1, 0, -infinity_shift) - affine[0], deviations


def _robust_row(design: Array, values: Array, start: Array) -> Array:
    """The linear fit, with a Cauchy loss whose scale follows the scatter."""
    for _ in range(2):
        scale = 3 * np.median(np.abs(design @ start - values)) + 0.01
        options = {"x_scale": "jac", "loss": "cauchy", "f_scale": scale, "ftol": 1e-4}
        start = least_squares(
            lambda row: design @ row - values, start, lambda _: design.copy(), **options
        ).x
    return start


def _rough_affine(left: Array, right: Array, points: Array, infinity_shift: float) -> Array:
    """2 x 3, left -> right, from those patches that have one clear match along their row."""
    seeds = points[:: len(points) // _SEEDS + 1]
    pairs = []
    for x, y in seeds:
        scores = row_correlations(left, right, np.array([x, y]), x - infinity_shift, _PATCH)
        best = scores.argmax()
        rival = scores[np.abs(np.arange(len(scores)) - best) > 3].max(initial=-1)
        if scores[best] > max(_MIN_CORRELATION, rival + _RIVAL_MARGIN):
            pairs.append([(x, y), (best + _PATCH // 2, y)])
    _require(len(pairs), len(seeds))
    source, target = np.array(pairs).swapaxes(0, 1).copy()
    affine, agree = cv2.estimateAffine2D(source, target, ransacReprojThreshold=1.5)
    _require(0 if affine is None else int(agree.sum()), len(seeds))
    return affine


def _require(matched: int, tried: int) -> None:
    if matched < max(_MIN_POINTS, tried / 8):
        raise RegistrationError(
            f"the picture is in the left image, but only {matched} of {tried} patches of it have "
            "one clear match in the right: it is hidden or repeated there, or the rig is wrong"
        )
