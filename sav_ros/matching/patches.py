"""Sub-pixel alignment of small patches between two grey images that nearly agree."""

import cv2
import numpy as np

from sav_ros.images import Array


def contrast_normalised(grey: Array) -> Array:
    """uint8 with the same local mean and contrast everywhere, so that exposure does not matter."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 0.8)
    detail = smooth - cv2.blur(smooth, (13, 13))
    # The added constant keeps sensor noise on flat areas from being raised to full contrast.
    spread = cv2.sqrt(cv2.blur(detail * detail, (13, 13)) + 4)
    return cv2.convertScaleAbs(cv2.max(cv2.divide(detail, spread, scale=40) + 128, 0))


def strongest_corners(grey: Array, count: int, spacing: int, mask: Array | None = None) -> Array:
    """Up to `count` x 2 pixels, `spacing` or more apart, the easiest to locate first."""
    found = cv2.goodFeaturesToTrack(grey, count, 0.001, spacing, mask=mask)
    return np.empty((0, 2)) if found is None else found.reshape(-1, 2).astype(np.float64)


def patches_at(image: Array, points: Array, side: int) -> Array:
    """N x side x side (x 3) samples centred on N x 2 points; edge pixels repeat."""
    steps = np.arange(side, dtype=np.float32) - (side - 1) / 2
    x, y = points.astype(np.float32).T[:, :, None]
    maps = x + np.tile(steps, side), y + np.repeat(steps, side)
    samples = cv2.remap(image, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return samples.reshape(len(points), side, side, *image.shape[2:])


def aligned(
    first: Array, second: Array, points: Array, guesses: Array, side: int, levels: int = 0
) -> tuple[Array, Array]:
    """Where the patches at `points` of `first` lie in `second`, and their correlation there.

    The search reaches about a quarter of `side` from `guesses`, twice as far for each of `levels`.
    Returns N x 2 pixels and N correlations, which are -1 where a patch was lost.
    """
    if not len(points):
        return np.empty((0, 2)), np.empty(0)
    found, kept, _ = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        points.astype(np.float32),
        guesses.astype(np.float32),
        winSize=(side, side),
        maxLevel=levels,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.01),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    a, b = _unit_patches(first, points, side), _unit_patches(second, found, side)
    return found.astype(np.float64), np.where(kept.ravel(), np.einsum("ij,ij->i", a, b), -1)


def row_correlations(left: Array, right: Array, point: Array, last: float, side: int) -> Array:
    """The correlation of the patch at a pixel of `left` along the same row of `right`.

    Entry k is for column k + side // 2, up to about column `last`. The patch must fit in `left`.
    """
    (x, y), half = point.astype(int), side // 2
    rows = slice(y - half, y + half + 1)
    strip = right[rows, : max(int(last) + half + 2, side)]
    return cv2.matchTemplate(strip, left[rows, x - half : x + half + 1], cv2.TM_CCOEFF_NORMED)[0]


def _unit_patches(grey: Array, points: Array, side: int) -> Array:
    patches = patches_at(grey, points, side).reshape(len(points), -1).astype(np.float32)
    patches -= patches.mean(axis=1, keepdims=True)
    return patches / np.sqrt(np.einsum("ij,ij->i", patches, patches) + 1)[:, None]
