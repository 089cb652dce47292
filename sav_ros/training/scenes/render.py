"""A ray caster for scenes of solids. A solid is a box clipped by an ellipsoid, in its own frame.

So one intersection test covers boxes, plates, rods, cylinders, balls and rounded blocks.
"""

from dataclasses import dataclass
from typing import Any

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
    view,
    where,
)
from sav_ros.training.scenes.textures import LEVELS, OUTLINES, SIDE, atlas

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
_STARTS = np.cumsum([0] + [(SIDE >> level) ** 2 for level in range(LEVELS)])
_LEVEL_OF = np.log2(np.maximum(np.arange(64), 1)).astype(np.int64)  # by texels a pixel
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


def render(solids: Array, light: Light, camera: Viewpoint) -> tuple[Array, Array, Array]:
    """The RGB image, the depth (inf for none), and the index of the solid seen at each pixel."""
    width, height = camera.size
    rays = np.array([[1, 0, -camera.centre[0]], [0, 1, -camera.centre[1]], [0, 0, camera.focal]])
    rays = (camera.rotation @ rays / camera.focal).astype(float32)
    to_solid = solids["rotation"].transpose(0, 2, 1)
    origins = (to_solid @ (camera.position - solids["centre"])[..., None])[..., 0].astype(float32)
    directions = to_solid @ rays
    depth, seen = np.full((height, width), np.inf, float32), np.zeros((height, width), int32)
    texels = atlas().view(uint32)[..., 0]
    _intersect(solids, origins, directions, _outlines(solids, camera), texels, depth, seen)
    image = np.empty((height, width, 3), uint8)
    lamps = (to_solid @ light.direction).astype(float32)
    strengths = light.shadow_density, light.shadow_depth, light.shadow_sharpness
    shadow = light.shadow_texture, *map(float32, strengths)
    world = np.column_stack([rays, camera.position]).astype(float32)
    _shade(
        solids,
        origins,
        directions,
        lamps,
        float32(light.ambient),
        *shadow,
        np.array(light.glow, float32),
        world,
        texels,
        depth,
        seen,
        image,
    )
    return image, depth, seen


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
    solids: Array, origins: Array, directions: Array, bounds: Array, texels: Array, depth: Array,
    seen: Array,
) -> None:  # fmt: skip
    width = depth.shape[1]
    for n in range(len(solids)):
        solid, origin, rays = solids[n], origins[n], directions[n]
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


@inline
def _texel(texels: Array, at: int) -> Vec:
    return cast(view(load(texels, at, 1), uint8), float32)


@inline
def _sample(texels: Array, texture: int, u: Any, v: Any, level: int) -> Vec:
    """Bilinear RGB of a repeating texture."""
    side, start = SIDE >> level, texture * texels.shape[1] + _STARTS[level]
    shrink = float32(side) * float32(1 / SIDE)
    u, v = u * shrink - float32(0.5), v * shrink - float32(0.5)
    column, row = np.floor(u), np.floor(v)
    x0, x1 = int(column) & side - 1, int(column) + 1 & side - 1
    y0, y1 = start + (int(row) & side - 1) * side, start + (int(row) + 1 & side - 1) * side
    a, b = _texel(texels, y0 + x0), _texel(texels, y0 + x1)
    c, d = _texel(texels, y1 + x0), _texel(texels, y1 + x1)
    top = a + (b - a) * (u - column)
    return top + (c + (d - c) * (u - column) - top) * (v - row)


@inline
def _dot(a: tuple[float, float, float], b: tuple[float, float, float]) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _along(rows: Array, n: int, x: float, y: float) -> tuple[float, float, float]:
    return (
        rows[n, 0, 0] * x + rows[n, 0, 1] * y + rows[n, 0, 2],
        rows[n, 1, 0] * x + rows[n, 1, 1] * y + rows[n, 1, 2],
        rows[n, 2, 0] * x + rows[n, 2, 1] * y + rows[n, 2, 2],
    )


@inline
def _scaled(a: tuple[float, float, float], factor: float) -> tuple[float, float, float]:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def _shade(
    solids: Any, origins: Array, directions: Array, lamps: Array, ambient: float, shadows: int,
    shadow_density: float, shadow_depth: float, sharpness: float, glow: Array, world: Array,
    texels: Array, depth: Array, seen: Array, image: Array,
) -> None:  # fmt: skip
    zero, one, rgb = float32(0), float32(1), np.empty(16, uint8)
    sizes, colours = 1 / solids.half, np.zeros((len(solids), 4), float32)
    colours[:, :3] = solids.colour
    pitch = np.sqrt(np.sum(world[:, 0] ** 2))
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            n, t = seen[y, x], min(depth[y, x], float32(1e6))
            solid, ray = solids[n], _along(directions, n, float32(x), float32(y))
            px, py, pz = (
                origins[n, 0] + t * ray[0],
                origins[n, 1] + t * ray[1],
                origins[n, 2] + t * ray[2],
            )
            ax, ay, az = px * sizes[n, 0], py * sizes[n, 1], pz * sizes[n, 2]
            bx, by, bz = ax * solid.roundness[0], ay * solid.roundness[1], az * solid.roundness[2]
            side = max(abs(ax), abs(ay), abs(az))
            if ax * bx + ay * by + az * bz > side:
                normal = bx * sizes[n, 0], by * sizes[n, 1], bz * sizes[n, 2]
            else:
                normal = (
                    ax * float32(abs(ax) == side),
                    ay * float32(abs(ay) == side),
                    az * float32(abs(az) == side),
                )
            normal = _scaled(normal, one / np.sqrt(_dot(normal, normal)))
            if abs(normal[2]) >= max(abs(normal[0]), abs(normal[1])):
                u, v = px, py
            else:
                u, v = (pz, py) if abs(normal[0]) > abs(normal[1]) else (px, pz)
            # The level follows the distance alone, so that both cameras see the same one.
            level = _LEVEL_OF[int(min(t * solid.density * pitch * float32(1.7), float32(63)))]
            cos, sin = solid.turn[0] * solid.density, solid.turn[1] * solid.density
            pattern = _sample(
                texels, solid.texture, u * cos - v * sin + float32(37 * n), u * sin + v * cos, level
            )
            plain = load(colours, 4 * n, 4)
            lamp = lamps[n, 0], lamps[n, 1], lamps[n, 2]
            facing = _dot(normal, lamp)
            colour = (plain + (pattern - plain) * solid.contrast) * (
                ambient + (one - ambient) * max(facing, zero)
            )
            wx, wy, wz = _world_point(world, float32(x), float32(y), t)
            if glow[3] > 0:
                away = wx - glow[0], wy - glow[1], wz - glow[2]
                colour = colour * (
                    float32(0.75) + float32(0.8) / (one + _dot(away, away) * glow[3])
                )
            if shadow_depth > 0:
                shade = _sample(
                    texels, shadows, (wx + wy) * shadow_density, (wz + wy) * shadow_density, 0
                )
                colour = colour * (
                    1 - minimum(maximum((shade - 128) * sharpness + 0.5, 0), 1) * shadow_depth
                )
            if solid.gloss > 0:
                ray = _scaled(ray, one / np.sqrt(_dot(ray, ray)))
                twice = float32(2) * _dot(ray, normal)
                glint = max(_dot(ray, lamp) - twice * facing, zero) ** 16
                u, v = ray[0] - twice * normal[0], ray[1] - twice * normal[1]
                around = _sample(
                    texels, len(texels) - 1 - n % 64, u * float32(200), v * float32(200), 0
                )
                colour = colour + (around - colour) * solid.mirror + glint * solid.gloss
            store(rgb, 0, cast(cast(minimum(colour, 255), int32), uint8))
            for channel in range(3):
                image[y, x, channel] = rgb[channel]


@inline
def _world_point(world: Array, x: float, y: float, t: float) -> tuple[float, float, float]:
    return (
        world[0, 3] + t * (world[0, 0] * x + world[0, 1] * y + world[0, 2]),
        world[1, 3] + t * (world[1, 0] * x + world[1, 1] * y + world[1, 2]),
        world[2, 3] + t * (world[2, 0] * x + world[2, 1] * y + world[2, 2]),
    )
