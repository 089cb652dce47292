"""The colour of what each ray hit: texture, light, shadow and reflection, 16 pixels at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, uint32

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel
from sav_ros.kernels.vectors import (
    Vec,
    cast,
    clip,
    gather,
    load,
    magnitude,
    maximum,
    minimum,
    ramp,
    smallest,
    splat,
    sqrt,
    store,
    view,
    where,
)
from sav_ros.stereo.stream.cells import CELLS, byte_of
from sav_ros.training.scenes.textures import LEVELS, SIDE

Triple = tuple[Vec, Vec, Vec]

_STARTS = np.cumsum([0] + [(SIDE >> level) ** 2 for level in range(LEVELS)], dtype=int32)
_FAR, _DONE = 2**20, 2**30
_SHADOW_BIAS, _SHADOW_GAIN = 1.02, 12
_REFLECTED_TEXTURES, _REFLECTED_DENSITY = 64, 200


class Lighting(NamedTuple):
    """`render.Light`, as one camera sees it."""

    lamps: Array
    """The direction of the lamp in each solid's frame."""
    ambient: float
    patches: int
    patch_density: float
    patch_depth: float
    patch_sharpness: float
    glow: Array
    to_world: Array
    """3 x 4: from (x, y, 1) times depth, and 1, to the world."""
    to_caster: Array
    """The same, to the pixels of `nearness` times their depth."""
    nearness: Array
    """1 / depth, as the lamp that casts shadows sees it."""
    cast_depth: float


@inline
def _dot(a: Triple, b: Triple) -> Vec:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _times(a: Triple, b: Any) -> Triple:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def _scaled(a: Triple, factor: Vec) -> Triple:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def _mixed(a: Any, b: Triple, share: Vec) -> Triple:
    return a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share, a[2] + (b[2] - a[2]) * share


@inline
def _ray(rows: Array, x: Vec, y: int) -> Triple:
    return (
        x * rows[0, 0] + (rows[0, 1] * y + rows[0, 2]),
        x * rows[1, 0] + (rows[1, 1] * y + rows[1, 2]),
        x * rows[2, 0] + (rows[2, 1] * y + rows[2, 2]),
    )


@inline
def _reached(rows: Array, x: Vec, y: int, depth: Vec) -> Triple:
    ray = _scaled(_ray(rows, x, y), depth)
    return ray[0] + rows[0, 3], ray[1] + rows[1, 3], ray[2] + rows[2, 3]


@inline
def _whole_and_part(place: Vec) -> tuple[Vec, Vec]:
    place = clip(place, -_FAR, _FAR)
    whole = cast(place, int32)
    whole = where(cast(whole, float32) > place, whole - 1, whole)
    return whole, place - cast(whole, float32)


@inline
def _texels(atlas: Array, at: Vec) -> Triple:
    words = gather(atlas, at, uint32)
    return byte_of(words, 0), byte_of(words, 1), byte_of(words, 2)


@inline
def _sample(atlas: Array, texture: int, u: Vec, v: Vec, level: Vec) -> Triple:
    """Bilinear RGB of a repeating texture."""
    side = splat(SIDE, int32, CELLS) >> level
    start = gather(_STARTS, level, int32) + texture * atlas.shape[1]
    shrink = cast(side, float32) * (1 / SIDE)
    (column, across), (row, down) = (
        _whole_and_part(u * shrink - 0.5),
        _whole_and_part(v * shrink - 0.5),
    )
    x0, x1 = column & side - 1, column + 1 & side - 1
    y0, y1 = start + (row & side - 1) * side, start + (row + 1 & side - 1) * side
    top = _mixed(_texels(atlas, y0 + x0), _texels(atlas, y0 + x1), across)
    return _mixed(top, _mixed(_texels(atlas, y1 + x0), _texels(atlas, y1 + x1), across), down)


@inline
def _normal(solid: Any, point: Triple) -> Triple:
    """Of the ellipsoid or of the box, whichever the point is on."""
    shrink = 1 / solid.half[0], 1 / solid.half[1], 1 / solid.half[2]
    unit = _times(point, shrink)
    curved = _times(unit, solid.roundness)
    side = maximum(maximum(magnitude(unit[0]), magnitude(unit[1])), magnitude(unit[2]))
    rounded, slope = _dot(unit, curved) > side, _times(curved, shrink)
    normal = (
        where(rounded, slope[0], where(magnitude(unit[0]) == side, unit[0], 0)),
        where(rounded, slope[1], where(magnitude(unit[1]) == side, unit[1], 0)),
        where(rounded, slope[2], where(magnitude(unit[2]) == side, unit[2], 0)),
    )
    return _scaled(normal, 1 / sqrt(_dot(normal, normal)))


@inline
def _paint(atlas: Array, solid: Any, n: int, point: Triple, normal: Triple, pixel: Vec) -> Triple:
    """The surface's own colour. `pixel` is the length that one spans there."""
    x, y, z = magnitude(normal[0]), magnitude(normal[1]), magnitude(normal[2])
    u = where((x > z) & (x > y), point[2], point[0])
    v = where((y > z) & (y >= x), point[2], point[1])
    # The level follows the distance alone, so that both cameras see the same one.
    level = (view(clip(pixel * (solid.density * 1.7), 1, 63), int32) >> 23) - 127
    cos, sin = solid.turn[0] * solid.density, solid.turn[1] * solid.density
    pattern = _sample(atlas, solid.texture, u * cos - v * sin + 37 * n, u * sin + v * cos, level)
    return _mixed(solid.colour, pattern, solid.contrast)


@inline
def _cast_shadow(nearness: Array, place: Triple) -> Vec:
    """0..1. Blurred nearness still fits a plane, and gives soft edges and dark corners."""
    (height, width), inverse = nearness.shape, 1 / place[2]
    column, across = _whole_and_part(clip(place[0] * inverse, 0, width - 1.01))
    row, down = _whole_and_part(clip(place[1] * inverse, 0, height - 1.01))
    blocker, at = splat(0, float32, CELLS), row * width + column
    for low in range(2):
        a, b = (
            gather(nearness, at + low * width, float32),
            gather(nearness, at + (low * width + 1), float32),
        )
        blocker = blocker + (a + (b - a) * across) * (down if low else 1 - down)
    return clip((blocker * place[2] - _SHADOW_BIAS) * _SHADOW_GAIN, 0, 1)


@inline
def _brightness(atlas: Array, light: Lighting, x: Vec, y: int, depth: Vec, pitch: float) -> Vec:
    """The light at those points, whatever surface is there."""
    world, factor = _reached(light.to_world, x, y, depth), splat(1, float32, CELLS)
    if light.glow[3] > 0:
        away = world[0] - light.glow[0], world[1] - light.glow[1], world[2] - light.glow[2]
        factor = 0.8 / (_dot(away, away) * light.glow[3] + 1) + 0.75
    if light.patch_depth > 0:
        u, v = (
            (world[0] + world[1]) * light.patch_density,
            (world[2] + world[1]) * light.patch_density,
        )
        mask = _sample(atlas, light.patches, u, v, splat(0, int32, CELLS))[0]
        patch = clip((mask - 128) * light.patch_sharpness + 0.5, 0, 1)
        # Far off, as on the sky, patches would be smaller than pixels.
        fade = clip(2 - depth * (pitch * light.patch_density / 4), 0, 1)
        factor = factor * (1 - patch * fade * light.patch_depth)
    if light.cast_depth > 0:
        shadow = _cast_shadow(light.nearness, _reached(light.to_caster, x, y, depth))
        factor = factor * (1 - shadow * light.cast_depth)
    return factor


@inline
def _glossy(
    atlas: Array, solid: Any, n: int, colour: Triple, ray: Triple, normal: Triple, lamp: Any
) -> Triple:
    """With the reflection of far surroundings, and of the lamp."""
    ray = _scaled(ray, 1 / sqrt(_dot(ray, ray)))
    turn = _scaled(normal, _dot(ray, normal) * 2)
    ray = ray[0] - turn[0], ray[1] - turn[1], ray[2] - turn[2]
    glint = maximum(_dot(ray, lamp), 0.1)
    for _ in range(4):
        glint = glint * glint
    u, v, _ = _scaled(ray, _REFLECTED_DENSITY)
    around = _sample(atlas, len(atlas) - 1 - n % _REFLECTED_TEXTURES, u, v, splat(0, int32, CELLS))
    colour, glint = _mixed(colour, around, solid.mirror), glint * solid.gloss
    return colour[0] + glint, colour[1] + glint, colour[2] + glint


@inline
def _byte(values: Vec) -> Vec:
    return cast(clip(values, 0, 255), int32)


@kernel
def shade(
    solids: Any, to_solids: Array, light: Lighting, atlas: Array, depth: Array, seen: Array,
    image: Array,
) -> None:  # fmt: skip
    """Fill `image`, H x W words of RGB. `to_solids` is like `Lighting.to_world`, for each solid."""
    height, width = depth.shape
    pitch = np.sqrt(np.sum(light.to_world[:, 0] ** 2))
    for y in range(height):
        for left in range(0, width, CELLS):
            at, x = y * width + left, ramp(float32, CELLS) + left
            reach, waiting = (
                minimum(load(depth, at, CELLS), _FAR),
                view(load(seen, at, CELLS), uint32),
            )
            brightness, words = (
                _brightness(atlas, light, x, y, reach, pitch),
                splat(0, int32, CELLS),
            )
            n = np.int64(smallest(waiting))
            while n < _DONE:
                solid, rows, lamp = solids[n], to_solids[n], light.lamps[n]
                point = _reached(rows, x, y, reach)
                normal = _normal(solid, point)
                lit = maximum(_dot(normal, lamp), 0) * (1 - light.ambient) + light.ambient
                colour = _paint(atlas, solid, n, point, normal, reach * pitch)
                colour = _scaled(colour, lit * brightness)
                if solid.gloss > 0:
                    colour = _glossy(atlas, solid, n, colour, _ray(rows, x, y), normal, lamp)
                packed = _byte(colour[0]) | _byte(colour[1]) << 8 | _byte(colour[2]) << 16
                words = where(waiting == n, packed, words)
                waiting = where(waiting == n, _DONE, waiting)
                n = np.int64(smallest(waiting))
            store(image, at, words)
