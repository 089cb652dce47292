"""Corners matched along their rows: distances that owe nothing to any matcher under test."""

import cv2
import numpy as np

from sav_ros.images import Array

_CORNERS = 400
_HALF = 5  # of a patch, pixels
_LEAST_CORRELATION = 0.8
_RIVAL_SHARE = 0.6  # the best match's shortfall from 1, as a share of the next best's
_BEYOND_INFINITY = 3  # pixels


def find_landmarks(left: Array, right: Array, shift: float) -> Array:
    """N x 3: x, y and disparity, from grey views in which infinity lies at `shift`.

    The whole row is searched, so some may be nearer than any matcher's range. A few are wrong.
    """
    inner = np.zeros_like(left)
    inner[_HALF:-_HALF, _HALF:-_HALF] = 1
    spacing = max(np.sqrt(left.size / _CORNERS) / 2, 3)
    corners = cv2.goodFeaturesToTrack(left, _CORNERS, 0.005, spacing, mask=inner, blockSize=5)
    found, slack = [], _BEYOND_INFINITY + _HALF - round(shift)
    for x, y in [] if corners is None else corners.reshape(-1, 2).astype(int).tolist():
        ours, theirs = (view[y - _HALF : y + _HALF + 1] for view in (left, right))
        there = _clear_match(ours, x, theirs, 0, max(x + slack + 1, 0))
        if there is not None:
            back = _clear_match(theirs, round(there), ours, max(round(there) - slack, 0), None)
            if back is not None and abs(back - x) <= 1:
                found.append((x, y, x - there - shift))
    return np.array(found, np.float32).reshape(-1, 3)


def _clear_match(own: Array, x: int, other: Array, start: int, stop: int | None) -> float | None:
    """Where column `x` of one band of rows lies in part of the other, if only one place fits."""
    patch, strip = own[:, x - _HALF : x + _HALF + 1], other[:, start:stop]
    if strip.shape[1] <= patch.shape[1]:
        return None
    scores = cv2.matchTemplate(strip, patch, cv2.TM_CCOEFF_NORMED)[0]
    best = int(scores.argmax())
    if not 0 < best < len(scores) - 1 or scores[best] < _LEAST_CORRELATION:
        return None
    before, peak, after = scores[best - 1 : best + 2].tolist()
    scores[max(best - 2, 0) : best + 3] = -1
    if 1 - peak >= _RIVAL_SHARE * (1 - scores.max()):
        return None
    return start + _HALF + best + (after - before) / (2 * (2 * peak - before - after))
