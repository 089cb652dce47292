"""Random 3-D scenes in motion, seen by a stereo rig. The unit of length is the baseline."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from sav_ros.images import Array
from sav_ros.training.scenes.render import SOLID, Camera, Light, render
from sav_ros.training.scenes.textures import MASKS, OUTLINES, atlas

_BOX, _CYLINDER, _BALL, _ROUNDED = (0, 0, 0), (1, 0, 1), (1, 1, 1), (0.55, 0.55, 0.55)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A number whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def _rotation(*vector: float) -> Array:
    return cv2.Rodrigues(np.array(vector, float))[0]


class Scene:
    """A street, a room or a cloud of floating things. The nearest disparity is about `nearest`."""

    def __init__(
        self, rng: Generator, size: tuple[int, int], nearest: float, matrix: Array | None = None
    ) -> None:
        """`matrix` is the cameras' K, which is otherwise random."""
        self._rng, self._nearest = rng, nearest
        self._solids: list[tuple[object, ...]] = []
        self._groups: list[range] = []
        street = rng.random() < 0.3
        focal = log_uniform(rng, 300, 1000)
        centre = size[0] * rng.uniform(0.1, 0.9), size[1] * rng.uniform(0.1, 0.5 if street else 0.7)
        if matrix is not None:
            focal, centre = matrix[0, 0], (matrix[0, 2], matrix[1, 2])
        pitch = rng.normal(0, 0.02) if street else rng.uniform(-0.5, 0.1)
        turn = _rotation(pitch, 0, rng.normal(0, rng.choice([0.015, 0.015, 0.015, 0.3])))
        self.camera = Camera(np.zeros(3), turn, focal, centre, size)
        self._plainness = rng.uniform(0.05, 0.55)
        self._palette = rng.integers(MASKS, len(atlas()), rng.choice([3, 40, 40]))
        self._enclose(street)
        for _ in range(int(log_uniform(rng, 6, 50) if street else log_uniform(rng, 14, 90))):
            self._add_thing(street)
        self.solids = np.array(self._solids, SOLID)
        lamp = rng.normal((0, -0.8, -0.8), 0.6)
        self._light = Light(
            lamp / np.linalg.norm(lamp), rng.uniform(0.3, 0.9), int(rng.integers(OUTLINES)),
            log_uniform(rng, 0.1, 1.5) * nearest / 2, rng.choice([0, rng.uniform(0.1, 0.7)]),
        )  # fmt: skip
        self._travel, self._spin, self._drift = (
            np.zeros(3),
            np.eye(3),
            np.zeros((len(self.solids), 3)),
        )
        self._misalignment = rng.normal(0, 0.15), rng.normal(0, 0.0004)

    def set_moving(self, camera_speed: float, thing_speed: float) -> None:
        """Give the rig, and some of the things, a speed in pixels a frame."""
        rng, focal = self._rng, self.camera.focal
        self._spin = _rotation(*rng.normal(0, camera_speed / focal, 3) * (0.5, 1, 0.5))
        if rng.random() < 0.6:
            self._travel = rng.normal(0, camera_speed / self._nearest, 3) * (1, 0.3, 3)
        for group in self._groups:
            if rng.random() < 0.3:
                per_pixel = abs(self.solids["centre"][group[0], 2]) / focal
                self._drift[group] = rng.normal(0, thing_speed * per_pixel, 3) * (1, 0.4, 1)

    def advance(self) -> None:
        """Move on by a frame."""
        camera = self.camera
        position, rotation = camera.position + self._travel, camera.rotation @ self._spin
        self.camera = replace(camera, position=position, rotation=rotation)
        self.solids["centre"] += self._drift

    def shoot(self) -> tuple[list[Array], list[Array], Array]:
        """Both RGB images, both disparity maps, and where the left one shows blank sky."""
        left, (drop, roll) = self.camera, self._misalignment
        right = replace(
            left,
            position=left.position + left.rotation[:, 0],
            rotation=left.rotation @ _rotation(0, 0, roll),
            centre=(left.centre[0], left.centre[1] + drop),
        )
        images, depths, seen = zip(
            *(render(self.solids, self._light, c) for c in (left, right)), strict=True
        )
        sky = (seen[0] == 0) & self._blank_sky
        return list(images), [np.float32(left.focal) / depth for depth in depths], sky

    def _point(self, x: float, y: float, disparity: float) -> Array:
        """The world point at a share of the image's width and height."""
        camera = self.camera
        pixel = np.multiply((x, y), camera.size) - camera.centre
        return camera.rotation @ (*pixel, camera.focal) / disparity

    def _enclose(self, street: bool) -> None:
        """A back wall or the sky, and maybe a floor, side walls and a ceiling."""
        rng, nearest, focal = self._rng, self._nearest, self.camera.focal
        self._farthest = log_uniform(rng, 0.5, 6) if street else nearest * rng.uniform(0.1, 0.65)
        self._blank_sky = street and rng.random() < 0.5
        back = self._point(0.5, 0.5, 0.05 if self._blank_sky else self._farthest)
        slant = _rotation(*rng.normal(0, 0.02 if street else 0.3, 2), 0)
        reach = 6 * np.linalg.norm(back)
        look = self._look(focal / back[2], 1.0 if self._blank_sky else self._plainness)
        if self._blank_sky:
            look.update(
                colour=rng.uniform(170, 500) * np.array([0.85, 0.95, 1]), contrast=0, gloss=0
            )
        self._add(back, slant, (reach, reach, reach / 1000), _BOX, look)
        self._floor = None
        heading = _rotation(0, rng.normal(0, 0.1 if street else 0.5), 0)
        walls = [(1, rng.uniform(0.9, 1.1), 1 if street else 0.7), (1, -0.05, 0 if street else 0.1)]
        for axis, edge, chance in [*walls, (0, -0.05, 0.35), (0, 1.05, 0.35)]:
            where = (edge, 0.5) if axis == 0 else (0.5, edge)
            closeness = nearest * (
                rng.uniform(0.6, 1) if edge > 0 and axis else rng.uniform(0.3, 0.9)
            )
            point = self._point(*where, max(closeness, 1.2 * self._farthest))
            offset = (point @ heading)[axis]
            # Nearer than this, the two cameras would see the surface at very different slants.
            if rng.random() > chance or offset * np.sign(edge) < (1.8 if axis else 4):
                continue
            half = np.full(3, 12 * focal / self._farthest)
            half[axis] = 1
            if street and not axis:
                half[1] = rng.uniform(2, 25)
            centre = heading[:, axis] * (offset + np.sign(edge))
            look = self._look(closeness * 0.7, self._plainness * 0.7)
            if street and axis:
                look.update(contrast=log_uniform(rng, 0.05, 0.8), mirror=0)
            self._add(centre, heading, half, _BOX, look)
            if axis and edge > 0:
                self._floor = offset

    def _add_thing(self, street: bool) -> None:
        """A block, a ball, a pole, a cut-out, a cluster or a frame of rods."""
        rng, first = self._rng, len(self._solids)
        share = rng.random() ** (2 if street else 1.2)
        disparity = self._farthest + (self._nearest - self._farthest) * (0.03 + 0.9 * share)
        centre = self._point(rng.uniform(-0.1, 1.1), rng.uniform(-0.1, 1.1), disparity)
        radius = log_uniform(rng, 10, 100) * (0.4 + share if street else 1) / disparity
        radius = min(radius, 0.2 * self.camera.focal / disparity)
        half = radius * np.exp(rng.normal(0, 0.35, 3))
        upright = self._floor is not None and rng.random() < (0.85 if street else 0.55)
        turn = _rotation(0, rng.uniform(0, 3), 0) if upright else _rotation(*rng.normal(0, 1, 3))
        look = self._look(disparity, self._plainness)
        kind = rng.choice(
            ["solid", "pole", "cutout", "cluster", "frame"], p=[0.38, 0.16, 0.18, 0.15, 0.13]
        )
        thin = log_uniform(rng, 1, 7) / disparity
        if kind == "pole":
            half = np.array([thin, radius * 2.5, thin])
        if upright:
            centre[1] = self._floor - half[1] * rng.uniform(0.7, 1)
        shapes = _BOX, _BOX, _CYLINDER, _BALL, _ROUNDED
        if kind == "cutout":
            turn = _rotation(*rng.normal(0, (0.4, 0.5, 1)))
            look.update(
                mask=rng.integers(MASKS), mask_density=disparity * log_uniform(rng, 0.4, 1.5)
            )
            flat = rng.random() < 0.5
            half *= (1.3, 1.3, 0.003 if flat else 0.6)
            self._add(centre, turn, half, _BOX if flat else _BALL, look)
        elif kind == "cluster":
            for _ in range(rng.integers(3, 10)):
                if rng.random() < 0.3:
                    look = self._look(disparity, self._plainness)
                part = half * np.exp(rng.normal(-0.9, 0.5, 3))
                shape = shapes[rng.integers(1, 5)] if rng.random() < 0.6 else _BALL
                self._add(
                    centre + rng.normal(0, 0.5, 3) * half,
                    _rotation(*rng.normal(0, 1, 3)),
                    part,
                    shape,
                    look,
                )
        elif kind == "frame":
            for _ in range(rng.integers(3, 9)):
                axis = np.arange(3) == rng.integers(3)
                part = np.where(axis if rng.random() < 0.8 else ~axis, half, thin)
                self._add(
                    centre + turn @ ((half - part) * rng.uniform(-1, 1, 3)), turn, part, _BOX, look
                )
        else:
            self._add(centre, turn, half, shapes[rng.integers(3 if kind == "pole" else 5)], look)
        self._groups.append(range(first, len(self._solids)))

    def _look(self, disparity: float, plainness: float) -> dict[str, object]:
        rng = self._rng
        angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
        plain, shiny = rng.random() < plainness, rng.random() < 0.25
        return {
            "texture": rng.choice(self._palette),
            "density": disparity * log_uniform(rng, 0.35, 2.5),
            "turn": (np.cos(angle), np.sin(angle)),
            "colour": np.clip(rng.uniform(15, 240) + rng.normal(0, rng.choice([8, 45]), 3), 5, 255),
            "contrast": log_uniform(rng, 0.005, 0.12) if plain else rng.uniform(0.2, 1),
            "mask": -1,
            "mask_density": 0,
            "gloss": rng.uniform(10, 160) * shiny,
            "mirror": log_uniform(rng, 0.01, 0.4),
        }

    def _add(
        self, centre: Array, turn: Array, half: object, shape: object, look: dict[str, object]
    ) -> None:
        self._solids.append((centre, turn, half, shape, *look.values()))
