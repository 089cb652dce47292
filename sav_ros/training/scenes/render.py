"""A ray caster for scenes of solids. A solid is a box clipped by an ellipsoid, in its own frame.

So one intersection test covers boxes, plates, rods, cylinders, balls and rounded blocks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy import float32, int32, uint8, uint32

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel
from sav_ros.kernels.vectors import (
    Vec,
    cast,
    gather,
    load,
    maximum,
    minimum,
    ramp,
    splat,
    sqrt,
    store,
    where,
)
from sav_ros.training.scenes.shading import Lighting, shade
from sav_ros.training.scenes.textures import OUTLINES, SIDE, atlas

SOLID = np.dtype(
    [
        ("centre", "f4", 3),
        ("rotation", "f4", (3, 3)),  # solid to world
        ("half", "f4", 3),  # half its extent along each axis
        ("roundness", "f4", 3),  # 0 0 0 is a box, 1 0 1 a cylinder, 1 1 1 an ellipsoid
        ("texture", "i4"),
        ("density", "f4"),  # texels a unit of length
        ("turn", "f4", 2),  # cosine and sine of the texture's angle
        ("colour", "f4", 3),
        ("contrast", "f4"),  # 0 shows the colour alone, 1 the texture alone
        ("mask", "i4"),  # the texture that cuts holes in it, or -1
        ("mask_density", "f4"),
        ("gloss", "f4"),
        ("mirror", "f4"),  # the share of the surroundings that it reflects
        ("stakes", "f4"),  # how many times worse than usual a trusted error on it is
    ]
)
_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float32)


@dataclass(frozen=True)
class Viewpoint:
    """A pinhole camera. The world's axes are those of an optical frame: y is down."""

    position: Array
    rotation: Array
    """Camera to world."""
    focal: float
    centre: tuple[float, float]
    size: tuple[int, int]
    """Width, a multiple of 16, and height."""

    @property
    def to_world(self) -> Array:
        """3 x 4: from a pixel's (x, y, 1) times its depth, and 1, to the world."""
        rays = np.array([[1, 0, -self.centre[0]], [0, 1, -self.centre[1]], [0, 0, self.focal]])
        return np.column_stack([self.rotation @ rays / self.focal, self.position])

    def finer(self, times: int) -> "Viewpoint":
        """The same view with more pixels. Its pixel (x, y) * `times` is this one's (x, y)."""
        (x, y), (width, height) = self.centre, self.size
        centre, size = (x * times, y * times), (width * times, height * times)
        return replace(self, focal=self.focal * times, centre=centre, size=size)


@dataclass(frozen=True)
class Light:
    """One lamp at infinity, whose light a texture breaks into patches of shadow."""

    direction: Array
    ambient: float
    shadow_texture: int
    shadow_density: float
    shadow_depth: float
    shadow_sharpness: float = 0.05
    glow: tuple[float, float, float, float] = (0, 0, 0, 0)
    """A point near which all is brighter, and 1 / the square of the distance that it reaches."""


@dataclass(frozen=True)
class Caster:
    """A lamp nearby, from which solids cast shadows of that depth, 0..1."""

    viewpoint: Viewpoint
    depth: float
    softness: float
    """In its own pixels."""


def render(
    solids: Array, light: Light, cameras: Sequence[Viewpoint], caster: Caster | None = None
) -> Iterator[tuple[Array, Array, Array]]:
    """For each camera: RGB, depth (inf for none), and the index of the solid at each pixel."""
    texels = atlas().view(uint32)[..., 0]
    nearness: Array = np.zeros((2, 2), float32)
    lamps = (light.direction @ solids["rotation"]).astype(float32)
    patches = float(light.shadow_density), float(light.shadow_depth), light.shadow_sharpness
    lamp = caster.viewpoint if caster else cameras[0]
    if caster:
        nearness = cv2.GaussianBlur(1 / _trace(solids, lamp, texels)[1], (0, 0), caster.softness)
    for camera in cameras:
        to_solids, depth, seen = _trace(solids, camera, texels)
        from_lamp = replace(camera, position=camera.position - lamp.position).to_world
        lighting = Lighting(
            lamps, float(light.ambient), light.shadow_texture, *patches,
            np.array(light.glow, float32), camera.to_world.astype(float32),
            np.linalg.solve(lamp.to_world[:, :3], from_lamp).astype(float32),
            nearness, float(caster.depth if caster else 0),
        )  # fmt: skip
        image = np.empty((*depth.shape, 4), uint8)
        shade(solids, to_solids, lighting, texels, depth, seen, image.view(uint32))
        yield cv2.cvtColor(image, cv2.COLOR_RGBA2RGB), depth, seen


def _trace(solids: Array, camera: Viewpoint, texels: Array) -> tuple[Array, Array, Array]:
    """The camera's `to_world` for each solid's own frame, the depth, and the solid seen."""
    to_solids = np.repeat(camera.to_world[None], len(solids), 0)
    to_solids[..., 3] -= solids["centre"]
    to_solids = (solids["rotation"].transpose(0, 2, 1) @ to_solids).astype(float32)
    depth, seen = np.full(camera.size[::-1], np.inf, float32), np.zeros(camera.size[::-1], int32)
    _intersect(solids, to_solids, _outlines(solids, camera), texels, depth, seen)
    return to_solids, depth, seen


def _outlines(solids: Array, camera: Viewpoint) -> Array:
    """Pixel bounds of each solid: left, top, right, bottom."""
    corners = (_CORNERS * solids["half"][:, None]) @ solids["rotation"].transpose(0, 2, 1)
    corners = (corners + solids["centre"][:, None] - camera.position) @ camera.rotation
    pixels = corners[..., :2] / np.maximum(corners[..., 2:], 1e-3) * camera.focal + camera.centre
    bounds = np.concatenate([pixels.min(1), pixels.max(1) + 2], axis=1)
    bounds[(corners[..., 2] <= 0).any(1)] = 0, 0, *camera.size
    bounds[(corners[..., 2] <= 0).all(1)] = 0
    return np.clip(bounds, 0, camera.size * 2).astype(np.int64)


@inline
def _slab(origin: float, direction: Vec, size: float, enter: Vec, leave: Vec) -> tuple[Vec, Vec]:
    inverse = 1 / direction
    a, b = inverse * (-size - origin), inverse * (size - origin)
    return maximum(enter, minimum(a, b)), minimum(leave, maximum(a, b))


@kernel
def _intersect(
    solids: Array, to_solids: Array, bounds: Array, texels: Array, depth: Array, seen: Array
) -> None:
    width = depth.shape[1]
    for n in range(len(solids)):
        solid, origin, rays = solids[n], to_solids[n, :, 3], to_solids[n]
        size, weights = solid.half, solid.roundness / solid.half**2
        for y in range(bounds[n, 1], bounds[n, 3]):
            for x in range(bounds[n, 0] // 16 * 16, bounds[n, 2], 16):
                columns, nearest = ramp(float32, 16) + x, load(depth, y * width + x, 16)
                enter, leave = splat(0, float32, 16), nearest
                a = b = enter
                c = float32(-1)
                for i in range(3):
                    ray = columns * rays[i, 0] + (y * rays[i, 1] + rays[i, 2])
                    enter, leave = _slab(origin[i], ray, size[i], enter, leave)
                    a, b = a + ray * ray * weights[i], b + ray * (origin[i] * weights[i])
                    c += origin[i] ** 2 * weights[i]
                hit = enter > 0
                if weights.any():
                    root = sqrt(b * b - a * c)
                    hit = hit & (root >= 0)
                    enter, leave = (
                        maximum(enter, (0 - b - root) / a),
                        minimum(leave, (root - b) / a),
                    )
                hit = hit & (enter < leave)
                if solid.mask >= 0:
                    texel = splat(solid.mask * texels.shape[1], int32, 16)
                    for i in range(2):
                        ray = columns * rays[i, 0] + (y * rays[i, 1] + rays[i, 2])
                        scale = SIDE / 2 / size[i] if solid.mask < OUTLINES else solid.mask_density
                        place = where(hit, (ray * enter + origin[i] + size[i]) * scale, 0)
                        texel = texel + (cast(place, int32) & SIDE - 1) * SIDE**i
                    hit = hit & (gather(texels, texel, uint32) & 255 > 127)
                store(depth, y * width + x, where(hit, enter, nearest))
                store(seen, y * width + x, where(hit, n, load(seen, y * width + x, 16)))
