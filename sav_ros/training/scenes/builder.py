"""A scene while it is put together. The unit of length is the baseline, and y points down."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from sav_ros.images import Array
from sav_ros.training.scenes.render import Viewpoint
from sav_ros.training.scenes.textures import GRAINS, MASKS, PATTERNS

BOX, CYLINDER, BALL, ROUNDED = (0, 0, 0), (1, 0, 1), (1, 1, 1), (0.55, 0.55, 0.55)
THIN_STAKES = 2

Look = dict[str, Any]
"""A solid's fields from `texture` on."""


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A number whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def rotation(*vector: float) -> Array:
    """The matrix of a rotation vector."""
    return cv2.Rodrigues(np.array(vector, float))[0]


class Builder:
    """Solids before a camera at the origin, none much nearer than the disparity `nearest`."""

    def __init__(self, rng: Generator, camera: Viewpoint, nearest: float) -> None:
        self.rng, self.camera, self.nearest = rng, camera, nearest
        self.solids: list[tuple[object, ...]] = []
        self.things: list[int] = []
        """The first solid of each thing that may move. It lasts until the next."""
        self.farthest = nearest / 4
        self.floor: float | None = None
        self.wall: float | None = None
        """The disparity of a wall that is seen square on and fills the view."""
        self.wall_texture = 0
        self.blank_sky = False
        """Whether the first solid is a sky with nothing to match."""
        self.plainness = rng.uniform(0.05, 0.55)
        self.bulk = log_uniform(rng, 0.9, 2)
        """How large its loose things are."""
        first = MASKS if rng.random() < 0.3 else PATTERNS.stop
        self._palette = rng.integers(first, GRAINS.start, rng.choice([3, 40, 40]))

    def point(self, x: float, y: float, disparity: float) -> Array:
        """The world point at a share of the image's width and height."""
        camera = self.camera
        pixel = np.multiply((x, y), camera.size) - camera.centre
        return camera.rotation @ (*pixel, camera.focal) / disparity

    def look(self, disparity: float, plainness: float) -> Look:
        """A random surface for a thing at that disparity, plain with that chance."""
        rng = self.rng
        angle = (0, np.pi / 2, rng.uniform(0, np.pi))[rng.integers(3)]
        plain, shiny = rng.random() < plainness, rng.random() < 0.25
        colour = rng.uniform(15, 240) + rng.normal(0, 8 if rng.random() < 0.5 else 45, 3)
        return {
            "texture": self._palette[rng.integers(len(self._palette))],
            "density": disparity * log_uniform(rng, 0.35, 2.5),
            "turn": (np.cos(angle), np.sin(angle)),
            "colour": colour.clip(5, 255),
            "contrast": log_uniform(rng, 0.005, 0.12) if plain else rng.uniform(0.2, 1),
            "mask": -1,
            "mask_density": 0,
            "gloss": rng.uniform(10, 160) * shiny,
            "mirror": log_uniform(rng, 0.01, 0.4),
            "stakes": 1,
        }

    def begin_thing(self) -> None:
        """The solids that follow move together."""
        self.things.append(len(self.solids))

    def add(self, centre: Array, turn: Array, half: object, shape: object, look: Look) -> None:
        """A solid of that half extent."""
        self.solids.append((centre, turn, np.array(half), shape, *look.values()))


@dataclass(frozen=True)
class Spot:
    """Where one thing is built, in lengths of its own: x across, y up and z outwards."""

    scene: Builder
    origin: Array
    turn: Array
    unit: float
    disparity: float

    @property
    def rng(self) -> Generator:
        """The scene's."""
        return self.scene.rng

    @property
    def pixel(self) -> float:
        """The length that one spans here."""
        return 1 / (self.disparity * self.unit)

    def look(self, plainness: float) -> Look:
        """A random surface for a thing here."""
        return self.scene.look(self.disparity, plainness)

    def add(self, centre: Any, half: Any, shape: object, look: Look, yaw: float = 0) -> None:
        """A solid of that half extent."""
        centre = self.origin + self.turn @ np.multiply(centre, (1, -1, 1)) * self.unit
        turn = self.turn @ rotation(0, yaw, 0) if yaw else self.turn
        self.scene.add(centre, turn, np.multiply(half, self.unit), shape, look)

    def box(self, foot: Any, size: Any, look: Look, shape: object = BOX, yaw: float = 0) -> None:
        """A solid of that whole size, whose underside is centred on `foot`."""
        self.add(np.add(foot, (0, size[1] / 2, 0)), np.multiply(size, 0.5), shape, look, yaw)
