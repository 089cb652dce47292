"""One frame's surroundings, as a robot needs them."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from sav_ros.geometry.clouds import Projection
from sav_ros.images import Array
from sav_ros.navigation.cells import MAX_CELLS, Cells
from sav_ros.navigation.floor import HOLD_SECONDS, Floor, FloorFinder
from sav_ros.navigation.marks import Relief
from sav_ros.navigation.scan import BODY_AXES, Scan, scan_of
from sav_ros.navigation.settings import NavigationSettings
from sav_ros.navigation.sight import LEAST_SEEN, Sight, look

# Costmaps drop what is lower than a set height, so a mark on the floor stands as a short post.
_POST_HEIGHTS = 0.05, 0.15
_FAR_STEP = 4
_NEAR_FLOOR = 1.15  # a window's disparity, against the floor's at its centre


class Survey:
    """Each part is worked out when it is first asked for.

    Points are N x 3 float32 metres, and like the poses are in the left camera's own optical frame.
    """

    def __init__(self, cells: Cells, floor: Floor | None, settings: NavigationSettings) -> None:
        self._cells, self._floor, self._settings = cells, floor, settings
        self._to_camera = cells.projection.to_camera

    @cached_property
    def floor(self) -> Array | None:
        """4 x 4: the pose of the point under the camera, x forward and z up. None if unknown."""
        return self._pose(self._floor.axes, self._floor.origin) if self._floor else None

    @cached_property
    def scan_pose(self) -> Array:
        """4 x 4: the scan's frame. It is at the camera, and level with any floor."""
        return self._pose(self._floor.axes if self._floor else BODY_AXES, np.zeros(3))

    @cached_property
    def marks(self) -> Array:
        """What the robot must avoid. With no floor, every point in range."""
        return self._in_camera(self._marks)

    @cached_property
    def obstacles(self) -> Array:
        """Every point in range, the floor's too, and a few beyond it for rays to clear along."""
        cells = self._cells
        chosen = cells.nearness > np.float32(1 / self._settings.obstacle_range)
        for row in range(_FAR_STEP):
            far = np.s_[row::_FAR_STEP, 2 * row % _FAR_STEP + row // 2 :: _FAR_STEP]
            chosen[far] = np.isfinite(cells.nearness[far])
        points = np.concatenate([self._posts, cells.points(np.flatnonzero(chosen))], axis=1)
        if points.shape[1] > MAX_CELLS:
            points = points[:, np.linspace(0, points.shape[1] - 1, MAX_CELLS).astype(int)]
        return self._in_camera(points)

    @cached_property
    def scan(self) -> Scan:
        """The nearest mark at each bearing."""
        return scan_of(self._cells, self._marks, self._floor, self._settings.obstacle_range)

    @cached_property
    def _relief(self) -> Relief | None:
        return Relief(self._cells, self._floor, self._settings) if self._floor else None

    @cached_property
    def _marks(self) -> Array:
        if self._relief:
            return np.concatenate([self._posts, self._relief.standing()], axis=1)
        in_range = self._cells.nearness > np.float32(1 / self._settings.obstacle_range)
        return self._cells.points(np.flatnonzero(in_range))

    @cached_property
    def _posts(self) -> Array:
        if not (self._floor and self._relief):
            return np.empty((3, 0), np.float32)
        feet = np.concatenate([self._relief.drop_edges(), self._relief.blank_feet()], axis=1)
        up = self._floor.axes[:, 2:].astype(np.float32)
        return np.concatenate([feet + height * up for height in _POST_HEIGHTS], axis=1)

    def _in_camera(self, points: Array) -> Array:
        x, y, z = self._to_camera.T.astype(np.float32)[..., None]
        return (x * points[0] + y * points[1] + z * points[2]).T

    def _pose(self, axes: Array, origin: Array) -> Array:
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = self._to_camera @ axes, self._to_camera @ origin
        return pose


class Surveyor:
    """Surveys one stream's frames in order, and remembers its floor."""

    def __init__(self, settings: NavigationSettings) -> None:
        self.settings = settings
        self._floor: Floor | None = None
        self._stamp, self._baseline = 0, 0.0
        self.reset()

    def reset(self) -> None:
        """Forget the floor."""
        self._finder = FloorFinder()

    def survey(self, cells: Cells, sight: Sight, stamp: int) -> Survey:
        """For the frame at `stamp` nanoseconds."""
        settings, seconds, self._stamp = self.settings, (stamp - self._stamp) / 1e9, stamp
        if not 0 <= seconds <= HOLD_SECONDS or cells.projection.baseline != self._baseline:
            self.reset()
        self._baseline = cells.projection.baseline
        if settings.camera_height:
            given = Floor.under(settings.camera_height, settings.camera_pitch, settings.camera_roll)
            floor: Floor | None = Floor(given.plane @ cells.projection.to_camera)
        else:
            floor = self._finder.update(cells, seconds) if settings.find_floor else None
        self._floor = floor
        cells = _with_near(cells, sight, floor)
        upside_down = floor and floor.plane[1] < 0
        return Survey(cells.flipped() if upside_down else cells, floor, settings)

    @property
    def warning(self) -> str:
        """Why the last frame had no floor, if one is wanted; else empty."""
        if self._floor or not self.settings.find_floor:
            return ""
        text = "no floor is in view, so every point in range is a mark; camera_height gives one"
        if height := self._finder.passed_over:
            text += f". If the plane {height:.2f} m under the camera is now the floor, call reset"
        return text


def _with_near(cells: Cells, sight: Sight, floor: Floor | None) -> Cells:
    """The cells, with whatever is too near for the matcher in place of what that made of it."""
    if not len(sight.near):
        return cells
    camera = cells.projection
    x, y, shift = sight.near.T
    rays = np.linalg.solve(camera.matrix, np.stack([x, y, np.ones(len(x))]))
    least = np.maximum(_NEAR_FLOOR * floor.plane @ rays, 0) if floor else 0
    sight = replace(sight, near=sight.near[(shift - camera.infinity_shift) * cells.pixel > least])
    if not len(sight.near):
        return cells
    shifts = sight.painted(cells.nearness.shape, cells.block)
    # Not every window of a thing matches, so it also takes what is unseen around it.
    width, height = (2 * side // cells.block + 1 for side in sight.window)
    around = cv2.dilate(shifts, np.ones((height, width), np.uint8))
    seen = np.isfinite(cells.nearness)
    if seen.mean() < LEAST_SEEN:
        # It fills the view, though only part of it lies where both cameras see.
        around[around == 0] = np.median(sight.near[:, 2])
    shifts = np.where(seen | cells.excluded | (shifts > 0), shifts, around)
    near = (shifts - np.float32(camera.infinity_shift)) * np.float32(cells.pixel)
    return replace(cells, nearness=np.where(shifts > 0, near, cells.nearness))


def load_kernels() -> None:
    """Load or compile them now, so that no frame waits for them."""
    image, ones = np.zeros((16, 16), np.uint8), np.ones((16, 16), np.float32)
    cells = Cells.of(ones, ones > 0, Projection(1, 1, 0, 0, 1))
    sight = look(image, image, (0, 8), None)
    scan_of(cells, Surveyor(NavigationSettings()).survey(cells, sight, 0).marks.T.copy(), None, 1.0)
