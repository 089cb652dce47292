"""Random 3-D scenes in motion, seen by a stereo rig. The unit of length is the baseline."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from sav_ros.images import Array
from sav_ros.training.scenes import clutter, rooms
from sav_ros.training.scenes.builder import Builder, log_uniform, rotation
from sav_ros.training.scenes.hazards import add_hazard
from sav_ros.training.scenes.render import SOLID, Caster, Light, Viewpoint, render
from sav_ros.training.scenes.textures import OUTLINES


class Scene:
    """A "street", "room", "wall", "backdrop" or "clutter", with disparities to about `nearest`."""

    def __init__(
        self, rng: Generator, size: tuple[int, int], nearest: float, matrix: Array | None = None,
        place: str = "clutter", hazard: str = "",
    ) -> None:  # fmt: skip
        """`matrix` is the cameras' K, which is otherwise random. `hazard` is one of `HAZARDS`."""
        self._rng, self._nearest = rng, nearest
        self.camera = _random_camera(rng, size, place)
        if matrix is not None:
            self.camera = replace(self.camera, focal=matrix[0, 0], centre=tuple(matrix[:2, 2]))
        # What is behind a hazard is farther, and often bare, so that the hazard is what is seen.
        built = Builder(rng, self.camera, nearest * (rng.uniform(0.15, 0.8) if hazard else 1))
        if hazard:
            built.plainness *= 0.5
        if place == "room":
            rooms.furnish(built)
        elif place == "backdrop":
            clutter.before_backdrop(built)
        elif place == "wall":
            clutter.face_wall(built, hazard == "wires" or rng.random() < 0.6)
        else:
            clutter.fill(built, place == "street", crowded=not hazard or rng.random() < 0.4)
        if hazard:
            built.farthest, built.nearest = built.nearest, nearest
            add_hazard(built, hazard)
        self.solids = np.array(built.solids, SOLID)
        self.stakes: Array
        """`Frame.stakes` of the last shot."""
        self._things = [range(*ends) for ends in pairwise([*built.things, len(self.solids)])]
        self._blank_sky, self._light = built.blank_sky, _random_light(built, place)
        shadowed = place not in ("street", "backdrop") and rng.random() < 0.7
        self._caster = _random_caster(built) if shadowed else None
        self._travel, self._spin = np.zeros(3), np.eye(3)
        self._drift = np.zeros((len(self.solids), 3))
        self.row_error, self._roll = rng.normal(0, 0.17), rng.normal(0, 0.0005)
        """Of the right camera: in pixels, and in radians."""

    def set_moving(
        self, camera_speed: float, thing_speed: float, approach: float = 0.0, share: float = 0.2
    ) -> None:
        """Give the rig, and that share of the things, a speed in pixels a frame.

        The rig also advances by `approach` of the nearest distance.
        """
        rng, focal = self._rng, self.camera.focal
        self._spin = rotation(*rng.normal(0, camera_speed / focal, 3) * (0.5, 1, 0.5))
        if rng.random() < 0.6:
            self._travel = rng.normal(0, camera_speed / self._nearest, 3) * (0.6, 0.2, 1)
        self._travel[2] += approach * focal / self._nearest
        for thing in self._things:
            if rng.random() < share:
                per_pixel = abs(self.solids["centre"][thing[0], 2]) / focal
                self._drift[thing] = rng.normal(0, thing_speed * per_pixel, 3) * (1, 0.4, 1)

    def advance(self) -> None:
        """Move on by a frame."""
        camera = self.camera
        position, turn = camera.position + self._travel, camera.rotation @ self._spin
        self.camera = replace(camera, position=position, rotation=turn)
        self.solids["centre"] += self._drift

    def shoot(self, rays: int = 1) -> tuple[list[Array], list[Array], Array]:
        """Both RGB images, both disparity maps, and where the left one shows blank sky.

        A pixel gets `rays` x `rays`. With one, edges are jagged, and so up to half a pixel off.
        """
        left = self.camera
        right = replace(
            left,
            position=left.position + left.rotation[:, 0],
            rotation=left.rotation @ rotation(0, 0, self._roll),
            centre=(left.centre[0], left.centre[1] + self.row_error),
        )
        cameras = left.finer(rays), right.finer(rays)
        views = render(self.solids, self._light, cameras, self._caster)
        images, depths, seen = zip(*(_thinned(rays, *view) for view in views), strict=True)
        sky = (seen[0] == 0) & self._blank_sky
        self.stakes = np.ascontiguousarray(self.solids["stakes"])[seen[0]]
        return list(images), [np.float32(left.focal) / depth for depth in depths], sky


def _thinned(step: int, image: Array, *maps: Array) -> list[Array]:
    """Every `step`th pixel, with the light of those around it."""
    tent = np.bartlett(2 * step + 1) / step
    image = cv2.sepFilter2D(image, -1, tent, tent) if step > 1 else image
    return [np.ascontiguousarray(each[::step, ::step]) for each in (image, *maps)]


def _random_camera(rng: Generator, size: tuple[int, int], place: str) -> Viewpoint:
    street = place == "street"
    focal = log_uniform(rng, 230, 750) if place == "room" else log_uniform(rng, 300, 1000)
    centre = size[0] * rng.uniform(0.1, 0.9), size[1] * rng.uniform(0.1, 0.5 if street else 0.7)
    pitch = rng.normal(0, 0.02) if street else rng.uniform(-0.45, 0.1)
    turn = rotation(pitch, 0, rng.normal(0, rng.choice([0.015, 0.015, 0.015, 0.25])))
    return Viewpoint(np.zeros(3), turn, focal, centre, size)


def _random_light(built: Builder, place: str) -> Light:
    rng = built.rng
    lamp = rng.normal((0, -0.8, -0.8), 0.6)
    x, y, z = built.point(
        rng.random(), rng.uniform(-0.5, 0.5), (built.nearest + built.farthest) / 3
    )
    glows = place != "street" and rng.random() < 0.7
    darkest = 0.9 if place == "street" else 0.5
    return Light(
        lamp / np.linalg.norm(lamp), rng.uniform(0.3, 0.9), int(rng.integers(OUTLINES)),
        log_uniform(rng, 0.1, 1.5) * built.nearest / 2,
        rng.uniform(0.1, darkest) * (rng.random() < 0.5 and place != "backdrop"),
        log_uniform(rng, 0.004, 0.05), (x, y, z, glows / (z * rng.uniform(0.3, 1)) ** 2),
    )  # fmt: skip


def _random_caster(built: Builder) -> Caster:
    """A lamp near the rig that looks at the middle of the scene."""
    rng, camera = built.rng, built.camera
    middle = built.point(0.5, 0.5, (built.nearest + built.farthest) / 2)
    position = rng.normal((0, -0.12, 0), (0.15, 0.1, 0.05)) * np.linalg.norm(middle)
    x, y, z = middle - position
    turn = rotation(0, np.arctan2(x, z), 0) @ rotation(-np.arctan2(y, np.hypot(x, z)), 0, 0)
    size = camera.size[0] // 64 * 16 + 32, camera.size[1] // 4 + 32
    view = Viewpoint(position, turn, camera.focal / 5, (size[0] / 2, size[1] / 2), size)
    return Caster(view, rng.uniform(0.05, 0.55), log_uniform(rng, 0.7, 6))
