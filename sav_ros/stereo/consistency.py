"""A left-right check of any model's disparity, made without running the model a second time."""

import cv2
import numpy as np

from sav_ros.images import Array, to_grey
from sav_ros.kernels.compiling import kernel

TRUSTED = 0.6
"""The confidence from which a pixel is valid. Two images of pure noise seldom reach it."""

_WINDOW = (9, 9)
_TOLERANCE = 1.0  # pixels of disparity between the two views
_ISLAND = 200  # pixels: a chance likeness spreads over a window or two
_FAINTEST = 4.0  # mean squared Sobel response: a slope of a quarter of a grey level a pixel


def left_right_confidence(left: Array, right: Array, disparity: Array) -> Array:
    """How far the right image bears out `disparity` (H x W, x_left - x_right): float32, 0..1.

    It is 0 where the match falls outside the right image, where a nearer surface hides it, and
    where the disparity is not finite. Elsewhere it is the likeness of the two views at the match,
    unless that holds only on a small island.
    """
    disparity = np.ascontiguousarray(disparity, np.float32)
    target = np.arange(disparity.shape[1], dtype=np.float32) - disparity
    target = np.nan_to_num(target, nan=-1).clip(-1, disparity.shape[1])
    confidence = _likeness(left, right, target) * in_sight(disparity)
    confidence[_islands(disparity, confidence >= TRUSTED)] = 0
    return confidence


def in_sight(disparity: Array) -> Array:
    """The pixels that, by this map, lie in the right image and behind no nearer surface."""
    target = np.arange(disparity.shape[1], dtype=np.float32) - disparity
    inside = (target >= -0.5) & (target < disparity.shape[1] - 0.5)
    seen = np.empty_like(inside)
    _unhidden(disparity, np.rint(np.where(inside, target, -1)).astype(np.int32), seen)
    return seen


@kernel
def _unhidden(disparity: Array, landing: Array, seen: Array) -> None:
    """The nearest surface to land on a right pixel is the one it sees. -1 lands nowhere."""
    height, width = disparity.shape
    nearest = np.empty(width + 1, np.float32)
    for y in range(height):
        nearest[:] = -np.inf
        for x in range(width):
            if landing[y, x] >= 0:
                nearest[landing[y, x]] = max(nearest[landing[y, x]], disparity[y, x])
        for x in range(width):
            at = landing[y, x]
            seen[y, x] = at >= 0 and nearest[at] - disparity[y, x] <= _TOLERANCE


def _likeness(left: Array, right: Array, target: Array) -> Array:
    """Correlation of slopes along the row, which alone fix a disparity. Exposure drops out."""
    ours, theirs = (cv2.Sobel(to_grey(image), cv2.CV_32F, 1, 0) for image in (left, right))
    rows = np.indices(target.shape, np.float32)[0]
    theirs = cv2.remap(theirs, target, rows, cv2.INTER_LINEAR)
    # Without their local means, two smooth shadings do not pass for a match.
    ours, theirs = (slope - cv2.blur(slope, _WINDOW) for slope in (ours, theirs))
    energies = [cv2.blur(slope * slope, _WINDOW) + _FAINTEST for slope in (ours, theirs)]
    return np.clip(cv2.blur(ours * theirs, _WINDOW) / np.sqrt(energies[0] * energies[1]), 0, 1)


def _islands(disparity: Array, trusted: Array) -> Array:
    """The trusted pixels that join up, in steps of about a pixel of disparity, with few others."""
    gap = np.iinfo(np.int16).min
    halves = np.where(trusted, np.rint(2 * np.where(trusted, disparity, 0)), gap).astype(np.int16)
    return trusted & (cv2.filterSpeckles(halves, gap, _ISLAND, 2)[0] == gap)
