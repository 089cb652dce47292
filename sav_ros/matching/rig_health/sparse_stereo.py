"""Sparse left-right matches that do not assume that the rows line up. Size barely affects cost."""

import cv2
import numpy as np

from sav_ros.images import Array, to_grey
from sav_ros.matching.patches import (
    aligned,
    contrast_normalised,
    patches_at,
    row_correlations,
    strongest_corners,
)
from sav_ros.matching.warping import inside, mapped, resized

_SEARCH_PIXELS = 90_000
_CORNERS = 500
_MATCHES = 160
_RATIO = 0.85
_PATCH = 11
_TILE = 24
_MIN_CORRELATION = 0.8
_RIVAL_MARGIN = 0.08
_ENOUGH_SURPRISES = 70
_NONE = np.empty((0, 2)), np.empty((0, 2))


def sparse_matches(left: Array, right: Array, infinity_shift: float) -> tuple[Array, Array]:
    """N x 2 sub-pixel points of the left image, and of the right; a few may be wrong.

    A match off its row, or beyond infinity, is kept only if its own row offers nothing as good:
    a repeating pattern must not make a sound rig look broken.
    """
    (small_left, shrink), (small_right, _) = _shrunk(left), _shrunk(right)
    if min(small_left.shape) < 3 * _PATCH:
        return _NONE
    points, guesses = _corner_matches(small_left, small_right)
    small = contrast_normalised(small_left), contrast_normalised(small_right)
    found, correlation = aligned(*small, points, guesses, _PATCH)
    kept = (correlation > _MIN_CORRELATION) & inside(found, small_right.shape, _PATCH // 2)
    off_row = np.abs(found[:, 1] - points[:, 1]) > 2
    beyond = points[:, 0] - found[:, 0] < infinity_shift * shrink[0, 0] - 1
    confirmed = 0
    for k in np.flatnonzero(kept & (off_row | beyond)):
        if confirmed == _ENOUGH_SURPRISES:
            kept[k:] = False  # the unsurprising ones too, to keep the proportions
            break
        rivals = row_correlations(*small, points[k], small_right.shape[1], _PATCH)
        if not off_row[k]:
            own = round(found[k, 0]) - _PATCH // 2
            rivals[max(own - 3, 0) : own + 4] = -1
        kept[k] = rivals.max() < correlation[k] - _RIVAL_MARGIN
        confirmed += kept[k]
    points, found = points[kept], found[kept]
    kept = _agrees_with_neighbours(points, found)
    enlarge = np.linalg.inv(shrink)
    points, found = mapped(enlarge, points[kept]), mapped(enlarge, found[kept])
    return _at_full_size(left, right, points, found) if len(points) else _NONE


def _shrunk(image: Array) -> tuple[Array, Array]:
    """Grey at the search size, and the matrix to it. Only a bounded number of pixels is read."""
    scale = np.sqrt(_SEARCH_PIXELS / (image.shape[0] * image.shape[1]))
    if scale > 0.45:
        return resized(to_grey(image), min(scale, 1), cv2.INTER_LINEAR)
    double, first = resized(image, 2 * scale, cv2.INTER_LINEAR)
    small, second = resized(to_grey(double), 0.5, cv2.INTER_LINEAR)
    return small, second @ first


def _corner_matches(left: Array, right: Array) -> tuple[Array, Array]:
    """Whole-pixel matches by upright ORB descriptors, the most distinct first."""
    orb = cv2.ORB.create(nlevels=1, edgeThreshold=_PATCH // 2 + 2, patchSize=21)
    described = []
    for grey in (left, right):
        corners = strongest_corners(grey, _CORNERS, 7).tolist()
        keys, bits = orb.compute(grey, [cv2.KeyPoint(x, y, 21, 0) for x, y in corners])
        if len(keys) < 2:
            return _NONE
        described.append((np.array([key.pt for key in keys]), bits))
    (points_left, bits_left), (points_right, bits_right) = described
    distance, nearest = cv2.batchDistance(
        bits_left, bits_right, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=2
    )
    ratio = (distance[:, 0] + 1) / (distance[:, 1] + 1)
    best = np.argsort(ratio)[: min(np.count_nonzero(ratio < _RATIO), _MATCHES)]
    return points_left[best], points_right[nearest[best, 0]]


def _agrees_with_neighbours(points: Array, found: Array) -> Array:
    """However wrong a rig is, its row error changes slowly over the image. Chance jumps."""
    drop = found[:, 1] - points[:, 1]
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1:7]
    return (np.abs(drop[nearest] - drop[:, None]) < 2).sum(axis=1) >= 2


def _at_full_size(left: Array, right: Array, points: Array, guesses: Array) -> tuple[Array, Array]:
    """Align the matches again on a strip of tiles cut from the full images."""
    whole = points.round(), guesses.round()
    strips = [
        contrast_normalised(to_grey(np.concatenate(patches_at(image, centres, _TILE + 1))))
        for image, centres in zip((left, right), whole, strict=True)
    ]
    centres = np.arange(len(points))[:, None] * (0, _TILE + 1) + _TILE / 2
    start = centres + (guesses - whole[1]) - (points - whole[0])
    found, correlation = aligned(strips[0], strips[1], centres, start, _PATCH + 2)
    sharp = (correlation > _MIN_CORRELATION) & (np.abs(found - centres) < 5).all(axis=1)
    if sharp.mean() < 0.5:  # a soft or noisy picture has nothing to add at full size
        return points, guesses
    return whole[0][sharp], (whole[1] + found - centres)[sharp]
