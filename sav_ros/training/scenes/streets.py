"""What stands along a street: cars, plants, posts and railings, on a road with painted lines.

Lengths here are the camera's height, about that of a car.
"""

from collections.abc import Callable

import numpy as np

from sav_ros.training.scenes.builder import (
    BALL,
    BOX,
    CYLINDER,
    ROUNDED,
    THIN_STAKES,
    Builder,
    Spot,
    log_uniform,
    rotation,
)
from sav_ros.training.scenes.textures import GRAINS, LEAVES

_TALLEST = 0.12
"""Radians that a unit may span, so that nothing reaches back to the camera."""


def _roadside(scene: Builder, floor: float) -> Spot:
    """A random place on the road."""
    rng = scene.rng
    disparity = scene.farthest + (scene.nearest - scene.farthest) * rng.uniform(0.05, 0.65)
    unit = min(floor * rng.uniform(0.7, 1.2), _TALLEST * scene.camera.focal / disparity)
    x, _, z = scene.point(rng.random(), 0.5, disparity)
    yaw = rng.normal(0, 0.15) if rng.random() < 0.5 else rng.uniform(0, 3)
    return Spot(scene, np.array([x, floor, z]), rotation(0, yaw, 0), unit, disparity)


def _car(spot: Spot) -> None:
    """Plain, shiny paint and dark glass, which mostly show their surroundings."""
    rng = spot.rng
    paint, glass, tyre = (spot.look(1) for _ in range(3))
    paint.update(gloss=rng.uniform(10, 200), mirror=log_uniform(rng, 0.05, 0.5))
    glass.update(gloss=rng.uniform(10, 200), mirror=rng.uniform(0.1, 0.7))
    glass["colour"] *= 0.2
    tyre["colour"] *= 0.15
    spot.add((0, 0.42, 0), (0.6, 0.3, 1.45), ROUNDED, paint)
    spot.add((0, 0.6, -0.15), (0.6, 0.42, 1), (0.8, 0.8, 0.8), glass)
    spot.add((0, 0.92, -0.15), (0.42, 0.1, 0.6), ROUNDED, paint)
    for z in -0.85, 0.85:
        spot.add((0, 0.22, z), (0.58, 0.22, 0.22), (0, 1, 1), tyre)


def _posts(spot: Spot) -> None:
    """A row of bollards, which rails may join."""
    rng, look = spot.rng, spot.look(0.85) | {"stakes": THIN_STAKES}
    height, radius = rng.uniform(0.2, 0.5), log_uniform(rng, 1, 5) * spot.pixel
    length = rng.uniform(0.7, 2.5)
    for z in np.linspace(-length, length, rng.integers(2, 10)):
        spot.add((0, height, z), (radius, height, radius), CYLINDER, look)
    for share in (1, 0.55, 0.2)[: rng.choice([0, 0, 1, 3])]:
        spot.add((0, 2 * height * share, 0), (radius * 0.7, radius * 0.7, length), BOX, look)


def _sign(spot: Spot) -> None:
    """A tall pole, with up to two plates."""
    rng, look = spot.rng, spot.look(0.85) | {"stakes": THIN_STAKES}
    height, radius = rng.uniform(0.7, 2), log_uniform(rng, 1, 5) * spot.pixel
    spot.add((0, height, 0), (radius, height, radius), CYLINDER, look)
    for share in (1, 0.75)[: rng.integers(3)]:
        half = *rng.uniform(0.08, 0.25, 2), radius * 1.2
        spot.add(
            (0, 2 * height * share, 0), half, (BOX, (1, 1, 0))[rng.integers(2)], spot.look(0.5)
        )


def _plant(spot: Spot) -> None:
    """A bush, or a tree: ragged shells of leaves, all of one look."""
    rng, look = spot.rng, spot.look(0) | {"gloss": 0}
    size, trunk = rng.uniform(0.25, 0.9), rng.uniform(0.5, 1.3) * (rng.random() < 0.5)
    look.update(colour=rng.uniform(5, 90) * rng.uniform((0.6, 0.9, 0.4), (1.1, 1.3, 0.9)))
    look.update(texture=rng.choice(GRAINS), contrast=log_uniform(rng, 0.08, 0.6))
    if trunk:
        radius = size * rng.uniform(0.05, 0.18)
        spot.add((0, trunk, 0), (radius, trunk, radius), CYLINDER, look)
    look["mask_density"] = spot.disparity * log_uniform(rng, 0.7, 2.5)
    for _ in range(rng.integers(3, 8)):
        centre = np.add(rng.normal(0, 0.4 * size, 3), (0, 2 * trunk + 0.5 * size, 0))
        half = size * rng.uniform(0.4, 0.9, 3)
        spot.add(centre, half, BALL, look | {"mask": rng.choice(LEAVES)})


def _lines(spot: Spot) -> None:
    """Road paint, which a matcher may lift off the road."""
    rng, look = spot.rng, spot.look(1) | {"gloss": 0, "colour": np.full(3, 230.0)}
    width, length = rng.uniform(0.03, 0.15), log_uniform(rng, 0.4, 3)
    for x in np.arange(rng.choice([1, 1, 2, 6])) * width * 4:
        spot.add((x, 0, 0), (width, 0.002, length), BOX, look)


_KINDS: tuple[Callable[[Spot], None], ...] = _car, _posts, _sign, _plant, _lines


def furnish(scene: Builder, floor: float) -> None:
    """Add up to four of each kind, on the road at y = `floor`."""
    for build in _KINDS:
        for _ in range(scene.rng.integers(5)):
            scene.begin_thing()
            build(_roadside(scene, floor))
