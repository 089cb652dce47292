"""The floor: found among the level planes in view, followed, and kept while it is hidden."""

from dataclasses import dataclass
from functools import cached_property
from math import cos, inf, radians, sin

import numpy as np

from sav_ros.images import Array
from sav_ros.navigation.cells import Cells

HOLD_SECONDS = 10.0
"""How long a floor that is out of view is kept."""
# A wall ahead is level only to a camera that looks up by more than 90 less the greatest pitch.
_PITCHES, _MAX_ROLL = (radians(-20), radians(65)), radians(25)
_ROW_STEP, _COLUMN_STEP = 2, 4
_LEAST_PX = 2.0  # of disparity: anything farther tells nothing about a plane
_ON_PLANE_PX, _ON_PLANE_SHARE, _SLOPE_SHARE = 0.3, 0.01, 0.4
_LEAST_SUPPORT = 0.02  # of the view
_GUESSES, _JUDGES, _MAX_PLANES, _SEARCH_EVERY = 64, 256, 3, 15
_SAME_LEVEL = 0.12  # of the camera's height
_AHEAD = 0.25  # the tangent of the bearing at which ground counts half
_LEAST_COLUMNS = 0.15
_YOUNG_FRAMES = 5
_LONGER_THAN_A_TABLE = 2.5
_NOISE, _LEAST_GAIN = 0.01, 0.15  # a change of a hundredth is 0.6 degrees, or 1% of the height


@dataclass(frozen=True, eq=False)
class Floor:
    """A plane, in the frame of a camera."""

    plane: Array
    """The unit vector towards it, divided by `height`: plane @ point is 1 on it."""

    @classmethod
    def under(cls, height: float, pitch: float, roll: float) -> "Floor":
        """For a camera that is pitched down, then rolled about its own axis, in radians."""
        down = sin(roll) * cos(pitch), cos(roll) * cos(pitch), sin(pitch)
        return cls(np.array(down) / height)

    @cached_property
    def height(self) -> float:
        """Of the camera, in metres."""
        return float(self.plane @ self.plane) ** -0.5

    @property
    def origin(self) -> Array:
        """The point under the camera."""
        return self.plane * self.height**2

    @cached_property
    def axes(self) -> Array:
        """3 x 3, whose columns point forward, left and up."""
        x, y, z = (-self.plane * self.height).tolist()
        level = (x * x + y * y) ** 0.5
        forward, left = (-z * x / level, -z * y / level, level), (y / level, -x / level, 0)
        return np.array([forward, left, (x, y, z)]).T


class _Samples:
    """Some of the cells that get nearer down the image, as a floor does and a wall does not."""

    def __init__(self, cells: Cells) -> None:
        maps = cells.across, cells.down, cells.nearness
        across, down, nearness = (each[::-_ROW_STEP, ::_COLUMN_STEP] for each in maps)
        slopes = (nearness[:-2] - nearness[2:]) / (down[:-2] - down[2:])
        chosen = (slopes > 0) & (nearness[1:-1] > _LEAST_PX * cells.pixel)
        self.rows, self.columns = np.nonzero(chosen)
        """Rows count from the bottom."""
        self.rays = np.stack([across[1:-1][chosen], down[1:-1][chosen], np.ones(len(self.rows))])
        self.nearness, self.slopes = nearness[1:-1][chosen], slopes[chosen]
        self.weights = 1 / (1 + (self.rays[0] / _AHEAD) ** 2)
        """Ground may be several planes, as a road and its verges are. The way ahead counts most."""
        self.tolerance = _ON_PLANE_PX * cells.pixel + _ON_PLANE_SHARE * self.nearness
        self.least, self.width = max(_LEAST_SUPPORT * chosen.size, 10), chosen.shape[1]

    def on(self, planes: Array, chosen: Array | slice = np.s_[:]) -> Array:
        """Which samples lie on, and slope like, a plane or each of N x 3 planes."""
        close = (
            np.abs(planes @ self.rays[:, chosen] - self.nearness[chosen]) < self.tolerance[chosen]
        )
        slope = planes[..., 1:2]
        return close & (np.abs(self.slopes[chosen] - slope) < _SLOPE_SHARE * slope)

    def refined(self, plane: Array, stiffness: float) -> tuple[Array, Array]:
        """The plane that fits the samples near this one, and which they are.

        `stiffness` holds it in directions that they leave open, as a narrow strip does.
        """
        for _ in range(2):
            on = self.on(plane)
            rays = self.rays * (on * self.weights)
            normal = rays @ self.rays.T + stiffness * np.eye(3)
            plane = plane + np.linalg.solve(normal, rays @ (self.nearness - plane @ self.rays))
        return plane, on

    def planes(self) -> list[tuple[Floor, Array]]:
        """The level planes in view, each with its samples."""
        found, free = [], np.ones(len(self.rows), bool)
        random = np.random.default_rng(0)
        for _ in range(_MAX_PLANES):
            left = np.flatnonzero(free)
            if len(left) < self.least:
                break
            # One sample's slope and a second sample give a plane, so small floors are found too.
            a, b = left[random.integers(len(left), size=(2, _GUESSES))]
            (dx, dy, _), slope = self.rays[:, b] - self.rays[:, a], self.slopes[a]
            tilt = (self.nearness[b] - self.nearness[a] - slope * dy) * dx / (dx * dx + 1e-6)
            tilt[::2] = 0  # most cameras have no roll
            rest = self.nearness[a] - tilt * self.rays[0, a] - slope * self.rays[1, a]
            guesses = np.column_stack([tilt, slope, rest])
            judges = left[:: -(-len(left) // _JUDGES)]
            votes = self.on(guesses, judges) @ self.weights[judges]
            plane = guesses[np.argmax(votes * _level(guesses))]
            for _ in range(3):
                plane, on = self.refined(plane, 1e-3)
            if np.count_nonzero(on & free) >= self.least and _level(plane):
                found.append((Floor(plane), on & free))
            free &= ~on
        return found

    def first_rows(self, on: Array) -> Array:
        """For each column, the lowest row of these samples; infinite if it has none."""
        first = np.full(self.width, inf)
        columns, at = np.unique(self.columns[on], return_index=True)
        first[columns] = self.rows[on][at]
        return first


def _level(planes: Array) -> Array:
    x, y, z = planes.T
    pitch = np.arctan2(z, np.hypot(x, y))
    return (np.abs(np.arctan2(x, y)) < _MAX_ROLL) & (pitch > _PITCHES[0]) & (pitch < _PITCHES[1])


class FloorFinder:
    """Follows the floor through one stream.

    A table top that fills the view looks like a floor, and so does the foot of a stair from its
    top. Only the camera's height tells them apart, so that may change gradually, and never jumps.
    """

    def __init__(self) -> None:
        self._held: Floor | None = None
        self._frames = self._sightings = self._support = 0
        self._hidden_seconds, self._too_long_for_a_table, self._at_a_drop = 0.0, False, False
        self.passed_over = 0.0
        """The camera's height above a plane that is in view instead of the floor, or 0."""

    def update(self, cells: Cells, seconds: float) -> Floor | None:
        """The floor in the rectified camera's frame, `seconds` after the last call."""
        samples, held = _Samples(cells), self._held
        seen, on = None, np.zeros(len(samples.rows), bool)
        if held:
            plane, on = samples.refined(held.plane, stiffness=0.3)
            if np.count_nonzero(on) >= samples.least and _level(plane):
                seen = Floor(plane)
        young = self._sightings < _YOUNG_FRAMES and (held or self._frames < _YOUNG_FRAMES)
        jolted = np.count_nonzero(on) < 0.6 * self._support
        if young or jolted or self._frames % (_SEARCH_EVERY if seen else 3) == 0:
            seen, on = self._searched(samples, seen, on) or (seen, on)
        self._frames += 1
        self._support = int(np.count_nonzero(on)) if seen else 0

        if seen is None:
            # Without its floor the robot would no longer know of the drop before it.
            self._hidden_seconds += 0 if self._at_a_drop else seconds
            return held if self._hidden_seconds <= HOLD_SECONDS else None
        if held:
            # Noise is smoothed away, and a real tilt is followed at once.
            change = seen.plane - held.plane
            gain = min(max(np.sqrt(change @ change) * held.height / _NOISE, _LEAST_GAIN), 1)
            seen = Floor(held.plane + gain * change)
        if not self._too_long_for_a_table:
            depths = np.sort(1 / samples.nearness[on])
            spread = depths[-len(depths) // 20] - depths[len(depths) // 20]
            self._too_long_for_a_table = bool(spread > _LONGER_THAN_A_TABLE)
        self._held, self._hidden_seconds, self.passed_over = seen, 0.0, 0.0
        self._sightings += 1
        return seen

    def _searched(
        self, samples: _Samples, seen: Floor | None, on: Array
    ) -> tuple[Floor, Array] | None:
        """A plane that should take the held one's place, with its samples."""
        planes, held = samples.planes(), self._held
        self._at_a_drop, self.passed_over = False, 0.0
        if not planes:
            return None
        if held is None or self._sightings < _YOUNG_FRAMES:
            self._too_long_for_a_table = False
            return _stood_on(samples, planes)
        lower = [each for each in planes if each[0].height > held.height * (1 + _SAME_LEVEL)]
        self._at_a_drop, self.passed_over = bool(lower), planes[0][0].height
        if seen and not self._too_long_for_a_table:
            own = samples.first_rows(on)
            for floor, its in lower:
                if np.mean((samples.first_rows(its) < own) & (own < inf)) >= _LEAST_COLUMNS:
                    return floor, its  # it lies before the held one, which is a table top
        for floor, its in planes:
            better = not seen or np.count_nonzero(its) > 1.5 * np.count_nonzero(on)
            if better and abs(floor.height / held.height - 1) <= _SAME_LEVEL:
                return floor, its
        return None


def _stood_on(samples: _Samples, planes: list[tuple[Floor, Array]]) -> tuple[Floor, Array]:
    """The lowest plane that comes first in part of the view. One beyond a drop never does."""
    rows = np.array([samples.first_rows(on) for _, on in planes])
    shares = np.mean((rows == rows.min(axis=0)) & (rows < inf), axis=1)
    enough = min(_LEAST_COLUMNS, shares.max())
    reached = [plane for plane, share in zip(planes, shares, strict=True) if share >= enough]
    lowest = max(floor.height for floor, _ in reached)
    level = [each for each in reached if each[0].height * (1 + _SAME_LEVEL) >= lowest]
    return max(level, key=lambda each: each[1] @ samples.weights)
