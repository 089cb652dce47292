"""Marks as a level laser scan, by REP 117."""

from dataclasses import dataclass
from math import atan2, ceil, cos, radians, sin

import cv2
import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel
from sav_ros.navigation.cells import Cells
from sav_ros.navigation.floor import Floor

RANGE_MIN = 0.01
BODY_AXES = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])
"""Forward, left and up in an optical frame, as columns: the scan's axes with no floor."""
# A camera that looks down sees wider bearings at its feet. The fan's size must never change, for
# slam_toolbox's sake, so it is made for this pitch whatever the real one.
_PITCH = radians(30)
_GAP = np.ones((4, 1), np.uint8)  # so many unseen cells in a column could hide something


@dataclass(frozen=True, eq=False)
class Scan:
    """Bearings run anticlockwise, from `angle_min` to its negative."""

    ranges: Array
    """float32 metres: +Inf where the way was seen to be clear, and NaN where it was not seen."""
    angle_increment: float
    range_max: float

    @property
    def angle_min(self) -> float:
        """Radians."""
        return -self.angle_increment * (len(self.ranges) // 2)


def scan_of(cells: Cells, marks: Array, floor: Floor | None, reach: float) -> Scan:
    """The nearest of 3 x N marks at each bearing from the camera, out to `reach` metres."""
    camera, (rows, columns) = cells.projection, cells.nearness.shape
    side = max(camera.cx, columns * cells.block - camera.cx) / camera.fx
    below = (rows * cells.block - camera.cy) / camera.fy
    half = ceil(atan2(side, max(cos(_PITCH) - below * sin(_PITCH), 0)) / cells.angle)

    seen, way, depth, horizon = np.isfinite(cells.nearness), ~cells.excluded, reach, 0.0
    axes = floor.axes if floor else BODY_AXES
    if floor:
        # A camera that looks steeply down sees no farther than the top of its image.
        floor_nearness = cells.along(floor.plane)
        depth = 1 / max(1 / reach, 1.05 * float(floor_nearness[0].max()))
        cosine, sine = axes[2, 0], -axes[2, 2]
        reach = min(reach, max(int(10 * (depth - floor.height * sine) / cosine) / 10, 0.1))
        way &= floor_nearness > 1 / depth
        horizon = float(np.clip(-sine / cosine, *sorted(cells.down[[0, -1], 0])))
        low = floor_nearness > -2 * cells.angle / floor.height
    gaps = cv2.erode((way & ~seen).view(np.uint8), _GAP, borderValue=(0,)).any(axis=0)
    beyond = cells.nearness < 1 / depth
    clear = np.flatnonzero((beyond & low if floor else beyond).any(axis=0) & ~gaps)
    across = ((clear + 0.5) * cells.block - 0.5 - camera.cx) / camera.fx
    rays = axes.T @ np.stack([across, np.full(len(clear), horizon), np.ones(len(clear))])

    ranges = np.full(2 * half + 1, np.nan, np.float32)
    bins = np.rint(np.arctan2(rays[1], rays[0]) / cells.angle).astype(int) + half
    ranges[bins[(bins >= 0) & (bins <= 2 * half)]] = np.inf
    forward, left = axes.T[:2].astype(np.float32) @ marks
    bearings = np.arctan2(left, forward) / np.float32(cells.angle) + np.float32(half)
    lower_ranges(ranges, bearings, np.sqrt(forward * forward + left * left), marks[2], reach)
    return Scan(ranges, cells.angle, reach)


@kernel
def lower_ranges(
    ranges: Array, bearings: Array, distances: Array, depths: Array, reach: float
) -> None:
    """Let each mark within `reach` shorten the beams that it covers. Bearings are in beams."""
    for i in range(len(bearings)):
        distance = max(distances[i], np.float32(RANGE_MIN))
        if distance < reach:
            # A mark may lie anywhere in its cell, so it covers a cell to each side. That is one
            # beam where its depth is its distance, and more under the camera.
            spread = max(depths[i] / distance, np.float32(1))
            first, last = np.ceil(bearings[i] - spread), np.floor(bearings[i] + spread)
            for beam in range(max(int(first), 0), min(int(last) + 1, len(ranges))):
                if not ranges[beam] <= distance:
                    ranges[beam] = distance
