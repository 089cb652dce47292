"""What a robot must avoid: things that stand on the floor, drops, and things too blank to match."""

from functools import cached_property

import cv2
import numpy as np

from sav_ros.images import Array
from sav_ros.navigation.cells import Cells
from sav_ros.navigation.floor import Floor
from sav_ros.navigation.settings import NavigationSettings

NOISE_PX = 0.75
"""Disparity by which a cell must differ from the floor's: about three standard errors."""
# No floor is flat. For each metre of range it may rise or fall by this much.
_RISE, _FALL = 0.015, 0.04
_LEAST_DROP = 0.06
_MIRROR_RANGE = 3.0  # metres beyond which a polished floor shows reflections, which look sunk
_SOLID = 3  # cells in a column that make a surface, not a speck
_OVER_HORIZON = 2  # cells
_RIM = 0.06  # of the width: rectified images may be black here
_COLUMN = np.ones((_SOLID, 1), np.uint8)


class Relief:
    """Each cell against the floor. Points are 3 x N, in the rectified camera's frame."""

    def __init__(self, cells: Cells, floor: Floor, settings: NavigationSettings) -> None:
        self._cells, self._floor, self._settings = cells, floor, settings
        self.floor_nearness = cells.along(floor.plane)
        """Where each ray would meet the floor. It is negative above the horizon."""
        self._excess = cells.nearness - self.floor_nearness
        self._depth = 1 / cells.nearness
        self._height = self._excess * self._depth * np.float32(floor.height)
        self._noise = np.float32(NOISE_PX * cells.pixel)
        self._least_nearness = np.float32(1 / settings.obstacle_range)

    @cached_property
    def raised(self) -> Array:
        """bool: the cells that stand out from the floor by more than a step and their noise."""
        least = np.maximum(self._depth * np.float32(_RISE), np.float32(self._settings.step_height))
        return (self._height > least) & (self._excess > self._noise)

    @cached_property
    def _in_right(self) -> Array:
        """The column of cells at which the right camera would see each cell's floor."""
        cells = self._cells
        columns = np.arange(cells.nearness.shape[1], dtype=np.float32)
        return columns - self.floor_nearness / np.float32(cells.pixel * cells.block)

    @cached_property
    def _in_both_views(self) -> Array:
        """Elsewhere, near the image's sides, the floor goes unseen with nothing in the way."""
        width = self._in_right.shape[1]
        return (self._in_right > _RIM * width) & (np.arange(width) < (1 - _RIM) * width)

    def standing(self) -> Array:
        """The raised points in range that the robot cannot pass under."""
        in_range = self._cells.nearness > self._least_nearness
        chosen = self.raised & in_range & (self._height <= top(self._floor, self._settings))
        return self._cells.points(np.flatnonzero(chosen & accompanied(self.raised)))

    def drop_edges(self) -> Array:
        """Points of the floor beyond which, or beside which, the ground is lower."""
        least = np.float32(max(_LEAST_DROP, self._settings.step_height))
        sunk = (-self._height > np.maximum(self._depth * np.float32(_FALL), least)) & (
            -self._excess > self._noise
        )
        sunk = cv2.morphologyEx(
            sunk.view(np.uint8), cv2.MORPH_OPEN, np.ones((_SOLID,) * 2, np.uint8)
        )
        if not sunk.any():
            return np.empty((3, 0), np.float32)
        # The edge may be unseen, so a drop is taken to start where the floor was last seen.
        known = np.isfinite(self._height) | self._cells.excluded | ~self._in_both_views
        rows, columns = np.arange(len(sunk))[:, None], np.arange(sunk.shape[1])
        above = np.maximum.accumulate(np.where(known, rows, 0), axis=0) * sunk.shape[1] + columns
        sure = self.floor_nearness.take(above) > 1 / _MIRROR_RANGE
        void = (sunk.take(above) > 0) & (sure | known)
        edge = void & ~(cv2.erode(void.view(np.uint8), np.ones((3, 3), np.uint8)) > 0)
        edge[-1] = void[-1]
        return self._on_floor(np.flatnonzero(edge))

    def blank_feet(self) -> Array:
        """Points of the floor from which something unseen rises above the horizon."""
        cells = self._cells
        height, width = cells.nearness.shape
        rows, columns = np.arange(height)[:, None], np.arange(width)
        start = np.count_nonzero(self.floor_nearness <= 0, axis=0) - _OVER_HORIZON
        seen = np.isfinite(cells.nearness)
        solid = cv2.erode(seen.view(np.uint8), _COLUMN, anchor=(0, 0)) > 0
        ends = (solid | cells.excluded) & (rows >= start)
        ends[-1] = True
        foot = ends.argmax(axis=0)
        at = foot * width + columns

        blank = (start >= 0) & (foot > start + 2 * _OVER_HORIZON) & ~self.raised.take(at)
        blank &= self._in_both_views.take(at) & ~cells.excluded[np.maximum(start, 0), columns]

        # Nor can the right camera see what is just left of a nearer thing.
        to_cells, in_right = 1 / (cells.pixel * cells.block), self._in_right.take(at)
        chosen = np.flatnonzero(blank)
        above = np.maximum(foot[chosen] - _SOLID, 0)
        covering = np.where(self.raised[above], columns - cells.nearness[above] * to_cells, np.inf)
        hidden = (covering < in_right[chosen, None] + _SOLID) & (columns > chosen[:, None])
        blank[chosen] = ~hidden.any(axis=1)
        wide = cv2.morphologyEx(blank.view(np.uint8)[:, None], cv2.MORPH_OPEN, _COLUMN)
        return self._on_floor(at[wide[:, 0] > 0])

    def _on_floor(self, chosen: Array) -> Array:
        in_range = self.floor_nearness.take(chosen) > self._least_nearness
        return self._cells.points(chosen[in_range], self.floor_nearness)


def top(floor: Floor, settings: NavigationSettings) -> float:
    """The height that the robot needs, which is at least that of its camera."""
    return max(settings.robot_height, floor.height + 0.1)


def accompanied(chosen: Array) -> Array:
    """Where at least three of 3 x 3 cells are chosen, as along a wire and not at a speck."""
    return cv2.boxFilter(chosen.view(np.uint8), -1, (3, 3), normalize=False) >= _SOLID
