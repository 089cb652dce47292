"""A ChArUco board's corners, each from the two markers that it lies between.

Users need not know their board's dictionary, marker size, or which of OpenCV's two layouts it has.
"""

from itertools import product
from typing import Any

import cv2
import numpy as np

from sav_ros.images import Array

# A smaller dictionary of the same kind is the start of the largest.
_NAMES = "4X4_1000", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL", "APRILTAG_36h11"
DICTIONARIES = _NAMES if hasattr(cv2, "aruco") else ()
"""Empty where OpenCV is older than 4.7 and was built without its contrib modules."""

_MIN_FOUND = 6
_MIN_AGREEING = 0.9


def find_charuco(
    grey: Array, shape: tuple[int, int], dictionary: str
) -> tuple[Array, Array] | None:
    """Rough corners, N x 2 and NaN where unseen, and the pixels that are clear around each."""
    markers = _markers(grey, dictionary)
    if len(markers) < _MIN_FOUND:
        return None
    for turned, first_is_white in product((False, True), repeat=2):
        grid = _corners(markers, shape[::-1] if turned else shape, first_is_white)
        if grid is not None:
            rows = (grid.transpose(1, 0, 2) if turned else grid).reshape(-1, 3)
            return rows[:, :2], rows[:, 2]
    return None


def _markers(grey: Array, dictionary: str) -> dict[int, Array]:
    """Each marker's 4 x 2 corners, clockwise from its own top left."""
    aruco: Any = cv2.aruco
    known = aruco.getPredefinedDictionary(getattr(aruco, f"DICT_{dictionary}"))
    if hasattr(aruco, "ArucoDetector"):  # from OpenCV 4.7
        outlines, ids, _ = aruco.ArucoDetector(known).detectMarkers(grey)
    else:
        outlines, ids, _ = aruco.detectMarkers(grey, known)
    ids = [] if ids is None else ids.ravel().tolist()
    return {n: outline.reshape(4, 2) for n, outline in zip(ids, outlines, strict=True)}


def _corners(
    markers: dict[int, Array], shape: tuple[int, int], first_is_white: bool
) -> Array | None:
    """Rows x columns x (x, y, clearance), if the markers lie in this layout: on white, by rows."""
    columns, rows = shape
    white = np.indices((rows + 1, columns + 1)).sum(axis=0) % 2 != first_is_white
    ids = np.cumsum(white).reshape(white.shape) - 1
    grid, tried = np.full((rows, columns, 3), np.nan), 0
    for y, x in np.ndindex(rows, columns):
        falling = int(white[y, x])  # The white squares are at the top left and the bottom right.
        upper, lower = markers.get(ids[y, x + 1 - falling]), markers.get(ids[y + 1, x + falling])
        if upper is None or lower is None:
            continue
        tried += 1
        if _are_diagonal(upper, lower, 1 if falling else -1):
            near = upper[3 - falling], lower[1 - falling]
            # Under a slant, a marker's sides come nearer than its corner does.
            side = np.linalg.norm(upper - np.roll(upper, 1, axis=0), axis=1)
            gap = np.abs(near[0] - near[1]).max() / 2 * side.min() / side.max()
            grid[y, x] = *np.mean(near, axis=0), gap - 1
    agreeing = np.isfinite(grid[..., 0]).sum()
    return grid if agreeing >= max(_MIN_FOUND, _MIN_AGREEING * tried) else None


def _are_diagonal(upper: Array, lower: Array, sideways: int) -> bool:
    """Whether `lower` is one square down and one to the side, along the markers' own axes."""
    both = (upper + lower) / 2
    axes = np.column_stack([both[1] - both[0], both[3] - both[0]])
    across, down = np.linalg.pinv(axes) @ (lower - upper).mean(axis=0)
    return bool(1 < down < 2.5 and abs(across * sideways / down - 1) < 0.3)
