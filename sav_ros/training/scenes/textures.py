"""Surface patterns for synthetic scenes: procedural ones, and scikit-image's free photographs."""

from functools import cache

import cv2
import numpy as np
import skimage.data
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from sav_ros.images import Array, to_rgb, to_rgba

SIDE = 256
LEVELS = 7
"""Mipmap levels: level n has SIDE >> n pixels a side."""
MASKS = 72
"""The first textures are cut-out masks, solid where bright."""
LEAVES = range(42, 48)
"""Masks of foliage."""
FENCES = range(48, MASKS)
"""Masks of pickets, slats and wire mesh."""
WIRES = FENCES[-6:]
"""Those of them that are thin mesh."""
PATTERNS = range(MASKS, MASKS + 32)
"""Tiles, bricks and stripes that repeat exactly."""
GRAINS = range(400, 412)
"""The last textures: detail at every scale down to a texel, as of gravel, which is no mesh."""
FENCE_PERIOD, PATTERN_PERIOD = 32, 64
"""Texels."""
OUTLINES = 24
"""The first masks are single blobs that fill the tile; the rest repeat."""

# Public-domain and CC0 pictures only. The Motorcycle pair is test data, and is never used.
_PHOTOGRAPHS = (
    "astronaut", "brick", "camera", "chelsea", "coffee", "coins", "grass", "gravel",
    "immunohistochemistry", "moon", "rocket", "text",
)  # fmt: skip


@cache
def atlas() -> Array:
    """uint8, textures x texels x 4: each texture's mipmap levels end to end, as RGB and padding."""
    rng = np.random.default_rng(0)
    photographs = [to_rgb(getattr(skimage.data, name)()) for name in _PHOTOGRAPHS]
    makers = _clouds, _clouds, _leaves, _leaves, _weave, _marks, _speckle
    tiles = [_mask(rng, i) for i in range(FENCES.start)]
    tiles += [_fence(rng, i) for i in FENCES] + [_pattern(rng, i) for i in PATTERNS]
    while len(tiles) < GRAINS.start:
        if rng.random() < 0.35:
            tiles.append(_cutting(rng, photographs[rng.integers(len(photographs))]))
        else:
            tiles.append(makers[rng.integers(len(makers))](rng))
    for _ in GRAINS:
        tiles.append(
            128 + np.dstack([_noise(rng, rng.uniform(0.4, 1.2))] * 3) * rng.uniform(25, 50)
        )
    return np.stack([_mipmaps(tile) for tile in tiles])


def _mipmaps(tile: Array) -> Array:
    tile = to_rgba(np.clip(tile, 0, 255).astype(np.uint8))
    sizes = ((SIDE >> level,) * 2 for level in range(LEVELS))
    levels = (cv2.resize(tile, size, interpolation=cv2.INTER_AREA) for size in sizes)
    return np.concatenate([level.reshape(-1, 4) for level in levels])


def _noise(rng: Generator, slope: float, stretch: float = 1.0) -> Array:
    """A field that tiles, of unit spread, whose amplitude falls with frequency ** slope."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None] * stretch, np.fft.rfftfreq(SIDE))
    spectrum = np.fft.rfft2(rng.standard_normal((SIDE, SIDE))) / (frequency + 2 / SIDE) ** slope
    field = np.fft.irfft2(spectrum)
    return (field - field.mean()) / field.std()


def _colour(rng: Generator) -> Array:
    return np.clip(rng.uniform(20, 235) + rng.normal(0, rng.choice([8, 50]), 3), 0, 255)


def _clouds(rng: Generator) -> Array:
    field = _noise(rng, rng.uniform(0.3, 2), float(rng.choice([1, 1, 1, 0.1, 10])))
    share = 0.5 + 0.5 * np.tanh(field * rng.choice([0.5, 0.5, 1, 6]))[..., None]
    tint = _noise(rng, 2)[..., None] * rng.normal(0, 10, 3)
    return share * _colour(rng) * 0.6 + (1 - share) * (100 + _colour(rng) * 0.6) + tint


def _leaves(rng: Generator) -> Array:
    """Overlapping shapes of every size, whose statistics are close to those of photographs."""
    tile = np.full((SIDE, SIDE, 3), _colour(rng), np.uint8)
    palette, least = [_colour(rng) for _ in range(rng.integers(2, 12))], rng.uniform(2, 14)
    for _ in range(int(rng.uniform(0.2, 1) * 20000 / least**2)):
        centre, size = rng.uniform(0, SIDE, 2), min(least * rng.random() ** -0.5, 90)
        colour = (palette[rng.integers(len(palette))] + rng.normal(0, 12)).tolist()
        corners = centre + rng.normal(0, size, (rng.integers(3, 9), 2))
        cv2.fillConvexPoly(tile, cv2.convexHull(corners.astype(np.int32)), colour, cv2.LINE_AA)
    return tile + _noise(rng, 1)[..., None] * rng.uniform(0, 8)


def _speckle(rng: Generator) -> Array:
    """Fine grain that never repeats: carpet, gravel and simulators' test walls."""
    field = rng.standard_normal((SIDE, SIDE, int(rng.choice([1, 3]))))
    field = gaussian_filter(field, np.multiply(rng.uniform(0.3, 2), (1, 1, 0)), mode="wrap")
    return np.broadcast_to(128 + field * rng.uniform(15, 70) / field.std(), (SIDE, SIDE, 3))


def _grid(rng: Generator) -> Array:
    """Stripes, a lattice or a chequerboard, as booleans."""
    across, down = (np.arange(SIDE) * rng.integers(2, 20) / SIDE % 1 for _ in range(2))
    across, down = across < rng.uniform(0.1, 0.5), down[:, None] < rng.uniform(0.1, 0.5)
    return (across | down, across ^ down, across | (down & False))[rng.integers(3)]


def _fence(rng: Generator, index: int) -> Array:
    y, x = np.indices((SIDE, SIDE))
    wire, plank = int(rng.integers(2, 10)), rng.integers(6, 20)
    wire = 2 + index % 3 if index in WIRES else wire
    pickets, slats = x % FENCE_PERIOD < plank, y % FENCE_PERIOD < plank
    square = np.minimum(x % FENCE_PERIOD, y % FENCE_PERIOD) < wire
    diamond = np.minimum((x + y) % FENCE_PERIOD, (x - y) % FENCE_PERIOD) < wire
    if index in WIRES:
        return (square if index in WIRES[:2] else diamond) * 255
    return (pickets, diamond, square, pickets, diamond, slats)[index % 6] * 255


def _pattern(rng: Generator, index: int) -> Array:
    y, x = np.indices((SIDE, SIDE))
    joint, half = rng.integers(2, 8), PATTERN_PERIOD // 2
    tiles = np.minimum(x % PATTERN_PERIOD, y % PATTERN_PERIOD) < joint
    bricks = np.minimum((x + y // half * half) % PATTERN_PERIOD, y % half) < joint
    stripes = y % PATTERN_PERIOD < rng.integers(8, 40)
    marks = (tiles, stripes, bricks, tiles, stripes, (x // half + y // half) % 2 > 0)[index % 6]
    ground = _colour(rng)
    ink = ground * rng.uniform(0.1, 0.6) if ground.mean() > 110 else ground + rng.uniform(50, 140)
    grain = _noise(rng, 1)[..., None] * rng.choice([0, 0, rng.uniform(0, 4)])
    return np.where(marks[..., None], ink, ground) + grain


def _weave(rng: Generator) -> Array:
    tile = np.where(_grid(rng)[..., None], _colour(rng), _colour(rng))
    return tile + _noise(rng, rng.uniform(0.5, 1.5))[..., None] * rng.uniform(1, 14)


def _marks(rng: Generator) -> Array:
    """Lettering and lines on a plain ground: labels, signs and road paint."""
    tile = np.full((SIDE, SIDE, 3), _colour(rng), np.uint8)
    for _ in range(rng.integers(2, 16)):
        start, end = rng.integers(0, SIDE, (2, 2)).tolist()
        colour, thickness = _colour(rng).tolist(), int(rng.integers(1, 5))
        if rng.random() < 0.5:
            cv2.line(tile, start, end, colour, 2 * thickness, cv2.LINE_AA)
        else:
            word = bytes(rng.integers(48, 123, 8).tolist()).decode()
            cv2.putText(tile, word, start, 0, rng.uniform(0.4, 2), colour, thickness, cv2.LINE_AA)
    return tile + _noise(rng, 1)[..., None] * rng.uniform(0, 6)


def _cutting(rng: Generator, photograph: Array) -> Array:
    height, width, _ = photograph.shape
    side = int(min(height, width) * rng.uniform(0.45, 1))
    y, x = rng.integers(height - side + 1), rng.integers(width - side + 1)
    cut = photograph[y : y + side, x : x + side, rng.permutation(3)]
    square = cv2.resize(cut, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return np.rot90(square, int(rng.integers(4)))


def _mask(rng: Generator, index: int) -> Array:
    if index in LEAVES:
        return 128 + 60 * (_noise(rng, rng.uniform(1.2, 1.7)) + rng.uniform(0, 0.7))
    if index < OUTLINES:
        axis = np.linspace(-1, 1, SIDE)
        bumps = _noise(rng, rng.uniform(1.6, 3)) * rng.uniform(0.1, 0.35)
        return 128 + 200 * (0.65 - np.hypot(axis, axis[:, None]) + bumps)
    if rng.random() < 0.5:
        return _grid(rng) * 255
    return 128 + 60 * (_noise(rng, rng.uniform(1.5, 2.5)) + rng.uniform(-0.3, 0.8))
