"""Clouds of things that stand or float at random, indoors or over a street."""

import numpy as np

from sav_ros.images import Array
from sav_ros.training.scenes import streets
from sav_ros.training.scenes.builder import (
    BALL,
    BOX,
    CYLINDER,
    ROUNDED,
    THIN_STAKES,
    Builder,
    Look,
    log_uniform,
    rotation,
)
from sav_ros.training.scenes.textures import GRAINS, MASKS

_AREA = 90_000
"""Pixels, for which the counts of things are given."""
_BACKDROP_STAKES = 3
_SKY = 0.05
"""Its disparity."""


def fill(scene: Builder, street: bool, crowded: bool = True) -> None:
    """Enclose the scene and scatter things in it."""
    _enclose(scene, street)
    count = log_uniform(scene.rng, 3, 40) if street else log_uniform(scene.rng, 12, 90)
    count *= np.prod(scene.camera.size) / _AREA / scene.bulk**1.5
    for _ in range(int(count) if crowded else scene.rng.integers(4)):
        add_thing(scene, street)
    if street and scene.floor and crowded:
        streets.furnish(scene, scene.floor)


def before_backdrop(scene: Builder) -> None:
    """Things before a wall or a sky that shows next to nothing. Outlines do not give its depth."""
    rng = scene.rng
    scene.farthest = scene.nearest * rng.uniform(0.1, 0.6)
    look = scene.look(scene.farthest, 1) | {"gloss": 0, "stakes": _BACKDROP_STAKES}
    sky = rng.random() < 0.5  # With walls alone, faint clouds come to be guessed as a ceiling.
    disparity = _SKY if sky else scene.farthest
    look["contrast"] *= 0.5 if sky else 0.1
    look["density"] *= disparity / scene.farthest * rng.uniform(0.2, 1)
    _add_wall(scene, disparity, scene.camera.rotation @ rotation(*rng.normal(0, 0.1, 3)), look)
    if rng.random() < 0.6:
        _add_sides(scene, street=False, walls=[(1, rng.uniform(0.9, 1.1), 1)])
    for _ in range(int(log_uniform(rng, 3, 25))):
        add_thing(scene, street=False)


def face_wall(scene: Builder, busy: bool) -> None:
    """One surface fills the view, as hazards do, so that bareness alone is no reason to doubt.

    A `busy` one faces the camera and has strong texture, which outvotes thin wires before it.
    """
    rng = scene.rng
    scene.farthest = scene.nearest * rng.uniform(0.1, 0.8)
    scene.wall = scene.farthest if busy or rng.random() < 0.2 else None
    turn = scene.camera.rotation @ rotation(*rng.normal(0, 0 if scene.wall else 0.2, 3))
    look = scene.look(scene.farthest, 0.1) | {"mirror": 0}
    look["density"] = scene.farthest * log_uniform(rng, 0.4, 1.2)
    if busy:
        look.update(colour=rng.uniform(80, 190) * rng.uniform(0.9, 1.1, 3))
        look.update(contrast=rng.uniform(0.8, 1.6), density=look["density"] * rng.uniform(1, 2))
        if rng.random() < 0.55:
            look.update(texture=rng.choice(GRAINS), density=scene.farthest * rng.uniform(0.6, 1.15))
    scene.wall_texture = look["texture"]
    _add_wall(scene, scene.farthest, turn, look)
    for _ in range(rng.integers(3)):
        add_thing(scene, street=False)


def _add_wall(scene: Builder, disparity: float, turn: Array, look: Look) -> None:
    """One that fills the view."""
    centre = scene.point(0.5, 0.5, disparity)
    scene.add(centre, turn, np.linalg.norm(centre) * np.array([6, 6, 0.001]), BOX, look)


def _enclose(scene: Builder, street: bool) -> None:
    """A back wall or the sky, and maybe a floor, side walls and a ceiling."""
    rng, nearest, focal = scene.rng, scene.nearest, scene.camera.focal
    scene.farthest = log_uniform(rng, 0.5, 6) if street else nearest * rng.uniform(0.1, 0.65)
    sky = street and rng.random() < 0.75
    scene.blank_sky = sky and rng.random() < 0.45
    back = scene.point(0.5, 0.5, _SKY if sky else scene.farthest)
    slant = rotation(*rng.normal(0, 0.02 if street else 0.3, 2), 0)
    reach = 6 * np.linalg.norm(back)
    look = scene.look(focal / back[2], scene.plainness + 0.15)
    if sky:
        brightness = rng.uniform(110, 500 if scene.blank_sky else 300)
        clouds = 0 if scene.blank_sky else log_uniform(rng, 0.01, 0.2)
        look.update(colour=brightness * np.array([0.85, 0.95, 1]), contrast=clouds, gloss=0)
        look["density"] *= rng.uniform(0.2, 1)
    scene.add(back, slant, (reach, reach, reach / 1000), BOX, look)
    walls = [(1, rng.uniform(0.9, 1.1), 1 if street else 0.7), (1, -0.05, 0 if street else 0.1)]
    _add_sides(scene, street, [*walls, (0, -0.05, 0.35), (0, 1.05, 0.35)])


def _add_sides(scene: Builder, street: bool, walls: list[tuple[int, float, float]]) -> None:
    """Each of `walls` is an axis, the share of the image at which it stands, and its chance."""
    rng, nearest, focal = scene.rng, scene.nearest, scene.camera.focal
    heading = rotation(0, rng.normal(0, 0.1 if street else 0.5), 0)
    for axis, edge, chance in walls:
        where = (edge, 0.5) if axis == 0 else (0.5, edge)
        closeness = nearest * (rng.uniform(0.6, 1) if edge > 0 and axis else rng.uniform(0.3, 0.9))
        point = scene.point(*where, max(closeness, 1.2 * scene.farthest))
        offset = (point @ heading)[axis]
        # Nearer than this, the two cameras would see the surface at very different slants.
        if rng.random() > chance or offset * np.sign(edge) < (1.8 if axis else 4):
            continue
        half = np.full(3, 12 * focal / scene.farthest)
        half[axis] = 1
        if street and not axis:
            half[1] = rng.uniform(2, 25)
        centre = heading[:, axis] * (offset + np.sign(edge))
        look = scene.look(closeness * 0.7, scene.plainness * 0.7)
        if street and axis:
            look.update(contrast=log_uniform(rng, 0.05, 0.8), mirror=0)
        scene.add(centre, heading, half, BOX, look)
        if axis and edge > 0:
            scene.floor = offset


def add_thing(scene: Builder, street: bool) -> None:
    """A block, a ball, a pole, a cut-out, a cluster or a frame of rods."""
    rng = scene.rng
    scene.begin_thing()
    share = rng.random() ** (2 if street else 1.2)
    disparity = scene.farthest + (scene.nearest - scene.farthest) * (0.03 + 0.9 * share)
    centre = scene.point(rng.uniform(-0.1, 1.1), rng.uniform(-0.1, 1.1), disparity)
    radius = log_uniform(rng, 10, 100) * scene.bulk * (0.4 + share if street else 1) / disparity
    radius = min(radius, 0.2 * scene.camera.focal / disparity)
    half = radius * np.exp(rng.normal(0, 0.35, 3))
    upright = scene.floor is not None and rng.random() < (0.85 if street else 0.55)
    turn = rotation(0, rng.uniform(0, 3), 0) if upright else rotation(*rng.normal(0, 1, 3))
    look = scene.look(disparity, scene.plainness)
    kind = rng.choice(
        ["solid", "pole", "cutout", "cluster", "frame"], p=[0.38, 0.16, 0.18, 0.15, 0.13]
    )
    thin = log_uniform(rng, 1, 7) / disparity
    if kind in ("pole", "frame"):
        look.update(stakes=THIN_STAKES)
    if kind == "pole":
        half = np.array([thin, radius * 2.5, thin])
    if upright:
        centre[1] = scene.floor - half[1] * rng.uniform(0.7, 1)
    shapes = BOX, BOX, CYLINDER, BALL, ROUNDED
    if kind == "cutout":
        turn = rotation(*rng.normal(0, (0.4, 0.5, 1)))
        look.update(mask=rng.integers(MASKS), mask_density=disparity * log_uniform(rng, 0.4, 1.5))
        flat = rng.random() < 0.5
        half *= (1.3, 1.3, 0.003 if flat else 0.6)
        scene.add(centre, turn, half, BOX if flat else BALL, look)
    elif kind == "cluster":
        for _ in range(rng.integers(3, 10)):
            if rng.random() < 0.3:
                look = scene.look(disparity, scene.plainness)
            part = half * np.exp(rng.normal(-0.9, 0.5, 3))
            shape = shapes[rng.integers(1, 5)] if rng.random() < 0.6 else BALL
            scene.add(
                centre + rng.normal(0, 0.5, 3) * half,
                rotation(*rng.normal(0, 1, 3)),
                part,
                shape,
                look,
            )
    elif kind == "frame":
        for _ in range(rng.integers(3, 9)):
            axis = np.arange(3) == rng.integers(3)
            part = np.where(axis if rng.random() < 0.8 else ~axis, half, thin)
            scene.add(
                centre + turn @ ((half - part) * rng.uniform(-1, 1, 3)), turn, part, BOX, look
            )
    else:
        scene.add(centre, turn, half, shapes[rng.integers(3 if kind == "pole" else 5)], look)
