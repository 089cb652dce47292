"""Filling the holes of a disparity map along its rows."""

import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel


@kernel
def fill_rows(disparity: Array, valid: Array, far: Array, near: Array) -> None:
    """Give each hole the lesser (`far`) and greater (`near`) of the valid values at its ends.

    Most holes are occlusions, which belong to the farther side. A row with nothing valid takes
    its first value.
    """
    height, width = disparity.shape
    for y in range(height):
        last = np.float32(np.nan)
        for x in range(width):
            last = disparity[y, x] if valid[y, x] else last
            far[y, x] = last
        last = disparity[y, 0] if np.isnan(last) else last
        for x in range(width - 1, -1, -1):
            last = disparity[y, x] if valid[y, x] else last
            before = far[y, x]
            far[y, x] = before if before < last else last
            near[y, x] = before if before > last else last
