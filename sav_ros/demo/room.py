"""A robot's camera in a room of boxes. The world has x forward, y left and z up from the floor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from sav_ros.geometry.clouds import Projection
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array

Corner = tuple[float, float, float]
Box = tuple[Corner, Corner, tuple[float, float]]
"""Its low and high corners in metres, and its surface's grey level and contrast."""

CARPET, CARD, WOOD, PAINT = (110, 18), (160, 16), (70, 12), (190, 0)
ROOM: list[Box] = [
    ((-1, -9, -1), (2.2, 9, 0), CARPET),
    ((2.2, -0.7, -1), (30, 9, 0), CARPET),
    ((2.2, -9, -1), (30, -0.7, -0.5), WOOD),  # a stairwell
    ((9, -9, -1), (9.1, 9, 9), CARD),
    ((1.8, 0.4, 0), (2.2, 0.9, 0.5), CARD),  # a carton
    ((1.0, -0.1, 0), (1.15, 0.15, 0.05), WOOD),  # a book
    ((1.4, -0.5, 0), (1.425, -0.475, 1.2), WOOD),  # a pole
    ((3.5, 1.2, 0), (3.6, 9, 2.5), CARD),  # a partition
]
_GRAIN, _TEXELS_A_METRE = 512, 100


@dataclass(frozen=True)
class Mounted:
    """A rectified rig at the world's origin. Angles are radians, as in `NavigationSettings`."""

    height: float = 0.3
    pitch: float = 0.15
    roll: float = 0.0
    size: tuple[int, int] = (640, 480)
    baseline: float = 0.1

    @cached_property
    def projection(self) -> Projection:
        """Its view is 74 degrees wide."""
        (width, height), focal = self.size, 0.66 * self.size[0]
        return Projection(focal, focal, (width - 1) / 2, (height - 1) / 2, self.baseline)

    @cached_property
    def rig(self) -> StereoRig:
        """Its calibration."""
        k, shift = self.projection.matrix, [-self.baseline, 0, 0]
        return StereoRig.from_matrices(k, None, k, None, np.eye(3), shift, self.size)

    @cached_property
    def to_world(self) -> Array:
        """The rotation from the left optical frame."""
        pitch, roll = (
            cv2.Rodrigues(v)[0] for v in np.array([[0, self.pitch, 0], [self.roll, 0, 0]], float)
        )
        return pitch @ roll @ np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])

    def trace(self, boxes: Sequence[Box], side: int = 0) -> tuple[Array, Array, Array]:
        """For the left camera, or with 1 the right: H x W depth, 2 x H x W surfaces, and points."""
        y, x = np.indices(self.size[::-1], np.float32)
        turn = self.to_world @ np.linalg.inv(self.projection.matrix)
        rays = np.array([a * x + b * y + (c + 1e-7) for a, b, c in turn.tolist()])
        eye = self.to_world[:, 0] * self.baseline * side + (0, 0, self.height)
        depth, surfaces = np.full(x.shape, 1e3, np.float32), np.zeros((*x.shape, 2), np.float32)
        for low, high, surface in boxes:
            with np.errstate(divide="ignore", invalid="ignore"):
                a, b = (np.array([low, high]) - eye).astype(np.float32)[..., None, None] / rays
            entry = np.minimum(a, b).max(axis=0)
            hit = (entry > 0) & (entry < np.maximum(a, b).min(axis=0)) & (entry < depth)
            depth[hit], surfaces[hit] = entry[hit], surface
        points = eye.astype(np.float32)[:, None, None] + rays * depth
        return depth, surfaces.transpose(2, 0, 1), points

    def views(self, boxes: Sequence[Box], seed: int = 0) -> tuple[Array, Array]:
        """Left and right grey images, with a sensor's noise."""
        images, random = [], np.random.default_rng(seed)
        for side in 0, 1:
            _, (level, contrast), (x, y, z) = self.trace(boxes, side)
            texels = np.array([y + 0.6 * x, z + 0.8 * x]) * _TEXELS_A_METRE
            u, v = np.abs(texels % (2 * _GRAIN - 2) - (_GRAIN - 1))  # mirrored, so with no seam
            image = level + contrast * cv2.remap(_grain(), u, v, cv2.INTER_LINEAR)
            image = cv2.GaussianBlur(image, (0, 0), 0.7) + random.normal(0, 1.5, image.shape)
            images.append(image.clip(0, 255).astype(np.uint8))
        return images[0], images[1]


@cache
def _grain() -> Array:
    random, size = np.random.default_rng(0), (_GRAIN, _GRAIN)
    layers = [random.standard_normal((_GRAIN // n,) * 2, np.float32) for n in (2, 4, 8, 32)]
    return np.sum([cv2.resize(x, size, interpolation=cv2.INTER_CUBIC) for x in layers], axis=0) / 2
