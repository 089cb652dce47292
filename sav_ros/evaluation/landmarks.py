"""Corners matched along their rows: distances that owe nothing to any matcher under test."""

import cv2
import numpy as np

from sav_ros.images import Array

_CORNERS = 400
_HALF = 5  # of a patch, pixels
_LEAST_CORRELATION = 0.8
_RIVAL_SHARE = 0.6  # the best match's shortfall from 1, as a share of the next best's
_FLAT = 0.25  # the least variance of a patch, in squared grey levels
_BEYOND_INFINITY = 3  # pixels


def find_landmarks(left: Array, right: Array, shift: float) -> Array:
    """N x 3: x, y and disparity, from grey views in which infinity lies at `shift`.

    The whole row is searched, so some may be nearer than any matcher's range. A few are wrong.
    """
    inner = np.zeros_like(left)
    inner[_HALF:-_HALF, _HALF:-_HALF] = 1
    spacing = max(np.sqrt(left.size / _CORNERS) / 2, 3)
    corners = cv2.goodFeaturesToTrack(left, _CORNERS, 0.005, spacing, mask=inner, blockSize=5)
    if corners is None:
        return np.empty((0, 3), np.float32)
    (x, y), slack = corners.reshape(-1, 2).astype(int).T, _BEYOND_INFINITY - round(shift)
    columns = np.arange(_HALF, left.shape[1] - _HALF)
    there = _clear_matches(left, right, x, y, columns <= x[:, None] + slack)
    x, y, there = (each[np.isfinite(there)] for each in (x, y, there))
    whole = np.rint(there).astype(int)
    back = _clear_matches(right, left, whole, y, columns >= whole[:, None] - slack)
    return np.c_[x, y, x - there - shift][np.abs(back - x) <= 1].astype(np.float32)


def _clear_matches(own: Array, other: Array, x: Array, y: Array, allowed: Array) -> Array:
    """The column of `other` that each pixel matches, or NaN unless just one allowed place fits."""
    scores = np.where(allowed, _correlations(own, other, x, y), np.float32(np.nan))
    scores = np.pad(scores, ((0, 0), (1, 1)), constant_values=np.nan)
    known = np.where(np.isnan(scores), np.float32(-1), scores)
    best = known[:, 1:-1].argmax(axis=1)[:, None] + 1
    before, peak, after = np.take_along_axis(scores, best + np.arange(-1, 2), axis=1).T
    np.put_along_axis(known, (best + np.arange(-2, 3)).clip(0, known.shape[1] - 1), -1, axis=1)
    clear = (peak >= _LEAST_CORRELATION) & (1 - peak < _RIVAL_SHARE * (1 - known.max(axis=1)))
    # A peak at the end of the search has a NaN beside it, and so gives NaN.
    fraction = (after - before) / (2 * np.maximum(2 * peak - before - after, 1e-6))
    return np.where(clear, best[:, 0] - 1 + _HALF + fraction, np.nan)


def _correlations(own: Array, other: Array, x: Array, y: Array) -> Array:
    """N x (W - 2 * _HALF): each pixel's patch against every whole patch on its row of `other`."""
    offsets, side = np.arange(-_HALF, _HALF + 1), 2 * _HALF + 1
    rows, count = y[:, None] + offsets, other.shape[1] - 2 * _HALF
    patches = own[rows[:, None, :], (x[:, None] + offsets)[:, :, None]].astype(np.float32)
    patches -= patches.mean(axis=(1, 2), keepdims=True)
    patches /= np.linalg.norm(patches, axis=(1, 2), keepdims=True) + 1e-3
    # Each column of a patch against each column of its band of rows; a match is a diagonal.
    products = patches @ other.astype(np.float32)[rows]
    sums = sum(products[:, column, column : column + count] for column in range(side))
    mean = cv2.boxFilter(other, cv2.CV_32F, (side, side))[y, _HALF:-_HALF]
    power = cv2.sqrBoxFilter(other, cv2.CV_32F, (side, side))[y, _HALF:-_HALF]
    return sums / (side * np.sqrt(np.maximum(power - mean * mean, _FLAT)))
