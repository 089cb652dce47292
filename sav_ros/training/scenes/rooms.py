"""Furnished rooms: large plain walls, seen at a slant, behind and between furniture.

Lengths here are metres.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from sav_ros.images import Array
from sav_ros.training.scenes import clutter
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
from sav_ros.training.scenes.textures import OUTLINES

_LEAST_SCALE = 3.0
"""Baselines a metre."""


def _legs(piece: Spot, width: float, height: float, depth: float, z: float) -> None:
    thick, look = piece.rng.uniform(0.02, 0.06), piece.look(0.8) | {"stakes": THIN_STAKES}
    for a, b in product((-0.45, 0.45), repeat=2):
        piece.box((a * width, 0, z + b * depth), (thick, height, thick), look)


def _things(piece: Spot, width: float, y: float, depth: float, room: float, count: Any) -> None:
    """Boxes, bottles, balls and plants on a surface at height `y`."""
    rng = piece.rng
    for _ in range(count):
        size = np.minimum(log_uniform(rng, 0.06, 0.35) * np.exp(rng.normal(0, 0.4, 3)), room)
        foot = rng.uniform(-0.45, 0.45) * width, y, rng.uniform(0.2, 0.8) * depth
        look, shape = piece.look(0.4), (BOX, BOX, CYLINDER, BALL, ROUNDED)[rng.integers(5)]
        if rng.random() < 0.12:
            look.update(mask=rng.integers(OUTLINES))
        piece.box(foot, size, look, shape, rng.uniform(0, 3))


def _table(piece: Spot) -> None:
    rng = piece.rng
    width, height, depth = rng.uniform((0.6, 0.4, 0.5), (2, 0.9, 1))
    piece.box((0, height, depth / 2), (width, 0.04, depth), piece.look(0.6))
    _legs(piece, width, height, depth, depth / 2)
    _things(piece, width, height + 0.04, depth, 0.6, rng.integers(9))
    if rng.random() < 0.4:  # a screen or a partition
        size = rng.uniform(0.4, 1) * width, rng.uniform(0.3, 0.6), 0.03
        piece.box((0, height + 0.1, 0.15), size, piece.look(0.85), yaw=rng.normal(0, 0.2))


def _chair(piece: Spot) -> None:
    rng, look = piece.rng, piece.look(0.7)
    piece.box((0, 0.42, 0.25), (0.45, 0.05, 0.45), look)
    _legs(piece, 0.45, 0.42, 0.45, 0.25)
    bars = rng.integers(1, 6)
    for x in np.linspace(-0.2, 0.2, bars) if bars > 1 else [0]:
        piece.box((x, 0.47, 0.04), (0.035 if bars > 1 else 0.45, 0.45, 0.03), look)
    piece.box((0, 0.88, 0.04), (0.45, 0.07, 0.03), look)


def _sofa(piece: Spot) -> None:
    width, look = piece.rng.uniform(0.8, 2.1), piece.look(0.6)
    piece.box((0, 0, 0.45), (width, 0.45, 0.9), look, (0.4, 0.4, 0.4))
    piece.box((0, 0.2, 0.12), (width, 0.7, 0.25), look, (0.4, 0.4, 0.4))
    for x in -width / 2, width / 2:
        piece.box((x, 0, 0.45), (0.2, 0.65, 0.9), look, ROUNDED)
    _things(piece, width, 0.42, 0.7, 0.5, piece.rng.integers(3))


def _shelves(piece: Spot) -> None:
    rng, look = piece.rng, piece.look(0.7)
    width, height, depth, gap = rng.uniform((0.6, 0.9, 0.25, 0.28), (1.8, 2.1, 0.5, 0.55))
    for x in -width / 2, width / 2:
        piece.box((x, 0, depth / 2), (0.03, height, rng.choice([depth, 0.03])), look)
    for y in np.arange(0.08, height, gap):
        piece.box((0, y, depth / 2), (width, 0.025, depth), look)
        _things(piece, width, y + 0.025, depth, gap - 0.04, rng.integers(5))


def _cabinet(piece: Spot) -> None:
    rng, look = piece.rng, piece.look(0.75)
    width, height, depth = rng.uniform((0.4, 0.4, 0.3), (1.6, 2, 0.7))
    piece.box((0, 0, depth / 2), (width, height, depth), look)
    trim, doors = piece.look(1), rng.integers(1, 4)
    for x in (np.arange(doors) / doors - 0.5) * width:
        piece.box((x + 0.01, 0, depth), (0.008, height, 0.004), trim)
        piece.box((x + 0.08, height * 0.6, depth), (0.02, 0.12, 0.05), trim)
    _things(piece, width, height, depth, 0.5, rng.integers(4))


def _hanging(piece: Spot) -> None:
    """A poster, a framed board or a door."""
    rng = piece.rng
    width, height, y = rng.uniform((0.2, 0.2, 0.5), (1.3, 1, 1.6))
    if rng.random() < 0.25:
        width, height, y = 0.9, 2, 0
    piece.box((0, y, 0), (width, height, 0.03), piece.look(0.3 if y else 0.8))
    if rng.random() < 0.6:
        piece.box((0, y - 0.04, 0), (width + 0.08, height + 0.08, 0.02), piece.look(0.9))


def _heap(piece: Spot) -> None:
    _things(piece, 1, 0, 0.8, 1, piece.rng.integers(1, 6))


def _pillar(piece: Spot) -> None:
    width, depth = log_uniform(piece.rng, 0.04, 0.8), log_uniform(piece.rng, 0.04, 0.6)
    piece.box((0, 0, depth / 2), (width, 3, depth), piece.look(0.8))


_Build = Callable[[Spot], None]
_BY_WALLS: tuple[_Build, ...] = (
    _table,
    _sofa,
    _shelves,
    _shelves,
    _cabinet,
    _cabinet,
    _hanging,
    _hanging,
    _pillar,
)
_FREE: tuple[_Build, ...] = _table, _table, _chair, _chair, _sofa, _heap, _pillar


def furnish(scene: Builder) -> None:
    """Build a room about the camera."""
    rng, camera = scene.rng, scene.camera
    heading = rotation(0, rng.uniform(-0.9, 0.9) * rng.choice([0.3, 1]), 0)
    height = rng.uniform(0.25, 1.7)
    low = np.array([-rng.uniform(0.7, 3), height - rng.uniform(2.3, 3.2), -1])
    high = np.array([rng.uniform(0.9, 3), height, log_uniform(rng, 1.8, 10)])

    def hit(x: float, y: float) -> tuple[Array, int]:
        """Where a place in the image sees the bare room, in its axes, and the axis of that side."""
        ray = scene.point(x, y, camera.focal) @ heading
        reach = np.maximum(low / ray, high / ray)
        return ray * reach.min(), int(reach.argmin())

    depths = [heading @ hit(x, y)[0] @ camera.rotation[:, 2] for x in (0, 0.5, 1) for y in (0, 1)]
    closest = min(depths) * rng.uniform(0.55, 1)
    scale = max(camera.focal / scene.nearest / closest, _LEAST_SCALE)
    scene.farthest, scene.floor = camera.focal / scale / max(depths), height * scale
    scene.farthest = min(scene.farthest, 0.8 * scene.nearest)
    _enclose(scene, heading, low * scale, high * scale, scale)
    for _ in range(int(log_uniform(rng, 7, 24))):
        spot, axis = hit(rng.uniform(-0.15, 1.15), rng.uniform(0.1, 1.1))
        if axis != 1 and rng.random() < 0.6:
            build, yaw = _BY_WALLS[rng.integers(len(_BY_WALLS))], np.pi
            yaw = yaw if axis == 2 else -np.copysign(np.pi / 2, spot[0])
        else:
            build, yaw = _FREE[rng.integers(len(_FREE))], rng.uniform(0, 2 * np.pi)
            spot = spot * rng.uniform(0.5, 1)
        spot[1] = height
        depth = float(heading @ spot @ camera.rotation[:, 2])
        if depth > closest + 0.5:
            scene.begin_thing()
            turn, disparity = heading @ rotation(0, yaw, 0), camera.focal / scale / depth
            build(Spot(scene, heading @ spot * scale, turn, scale, disparity))
    for _ in range(rng.choice([0, 2, 8])):
        clutter.add_thing(scene, street=False)


def _enclose(scene: Builder, heading: Array, low: Array, high: Array, scale: float) -> None:
    """Walls of one paint with a skirting board, a floor and a ceiling."""
    disparity = (scene.farthest + scene.nearest) / 3
    paint, skirting = scene.look(disparity, 0.8), scene.look(disparity, 1)
    paint["colour"] = paint["colour"] * 0.5 + 100
    paint["gloss"] *= 0.2
    paint["mirror"] *= 0.1
    for axis, sign in (2, 1), (0, -1), (0, 1), (1, -1), (1, 1):
        centre, half = (low + high) / 2, (high - low) / 2 + 1
        centre[axis], half[axis] = (high if sign > 0 else low)[axis] + sign, 1
        own = scene.look(disparity, 0.35 if axis == 1 else 0.6)
        floor = (axis, sign) == (1, 1)
        scene.add(
            heading @ centre,
            heading,
            half,
            BOX,
            own if floor or scene.rng.random() < 0.2 else paint,
        )
        if axis != 1:
            centre[1], half[1], half[axis] = high[1], 0.08 * scale, 1 + 0.012 * scale
            scene.add(heading @ centre, heading, half, BOX, skirting)
