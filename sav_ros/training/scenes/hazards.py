"""Things that fool stereo. To trust an error on one costs more, so the network learns to refuse."""

import numpy as np

from sav_ros.images import Array
from sav_ros.training.scenes.builder import BOX, CYLINDER, Builder, Look, log_uniform, rotation
from sav_ros.training.scenes.textures import FENCE_PERIOD, FENCES, PATTERN_PERIOD, PATTERNS, WIRES

HAZARDS = {"pattern": 0.14, "rails": 0.2, "fence": 0.28, "wires": 0.16, "too near": 0.22}
"""Each one's share of the scenes that have one."""
_STAKES, _WIRE_STAKES = 9, 14
"""Wires cover so little that a lesser cost would not outweigh what shows between them."""
_ENDLESS = 3000
"""Pixels."""


def add_hazard(scene: Builder, hazard: str) -> None:
    """Put one of `HAZARDS` before the rest of the scene."""
    rng = scene.rng
    disparity = scene.farthest + (scene.nearest - scene.farthest) * rng.uniform(0.2, 1)
    slant = rng.normal(0, (0.15, 0.35, 0.04)) * rng.choice([0.02, 0.2, 1])
    turn = scene.camera.rotation @ rotation(*slant)
    scene.begin_thing()
    look = scene.look(disparity, 0.75) | {"stakes": _STAKES, "mirror": 0}
    if hazard == "pattern":
        period = log_uniform(rng, 7, 70)
        look.update(texture=rng.choice(PATTERNS), density=disparity * PATTERN_PERIOD / period)
        look.update(contrast=rng.uniform(0.4, 1), turn=(0, 1) if rng.random() < 0.2 else (1, 0))
        _panel(scene, disparity, turn, look)
    elif hazard in ("fence", "wires"):
        period = log_uniform(rng, 6, 45) if hazard == "fence" else rng.uniform(10, 40)
        if scene.wall and disparity > scene.wall + 6 and rng.random() < 0.7:
            # Whole periods before the wall, it looks like paint on it. So paint is doubted too.
            gap, turn = (disparity - scene.wall) * rng.normal(1, 0.01), scene.camera.rotation
            period = gap / max(round(gap / period), 1)
        mask = rng.choice(FENCES if hazard == "fence" else WIRES)
        if hazard == "wires":  # What cannot be seen at all would teach doubt of everything.
            paint = rng.choice([25, 225]) + rng.uniform(-20, 20) + rng.uniform(-5, 5, 3)
            look.update(colour=paint, stakes=_WIRE_STAKES)
        look.update(mask=mask, mask_density=disparity * FENCE_PERIOD / period)
        _panel(scene, disparity, turn, look)
    elif hazard == "rails":
        _rails(scene, disparity, turn, look)
    else:
        disparity = scene.nearest * rng.uniform(1.25, 2.4)
        look = scene.look(disparity, 0.4) | {"stakes": _STAKES}
        if scene.wall and rng.random() < 0.5:
            look.update(texture=scene.wall_texture, contrast=rng.uniform(0.5, 1))
        for _ in range(rng.integers(1, 3)):
            across, down = log_uniform(rng, 4, 45), rng.choice([_ENDLESS, rng.uniform(30, 100)])
            centre = scene.point(rng.uniform(0.1, 1), rng.random(), disparity)
            half = np.array([across, down, across * rng.uniform(0.05, 1)]) / disparity
            scene.add(centre, turn, half, CYLINDER if rng.random() < 0.5 else BOX, look)


def _panel(scene: Builder, disparity: float, turn: Array, look: Look) -> None:
    """Mostly wider than the view, which leaves no end to tell one repeat from the next."""
    rng = scene.rng
    across, down = (_ENDLESS if rng.random() < 0.65 else rng.uniform(50, 200) for _ in range(2))
    centre = scene.point(rng.uniform(0.2, 0.8), rng.uniform(0.3, 0.9), disparity)
    scene.add(centre, turn, np.array([across, down, 0.2]) / disparity, BOX, look)


def _rails(scene: Builder, disparity: float, turn: Array, look: Look) -> None:
    rng = scene.rng
    thickness, length = log_uniform(rng, 2, 20), _ENDLESS if rng.random() < 0.8 else 160
    for _ in range(rng.integers(1, 4)):
        centre = scene.point(rng.random(), rng.uniform(0.1, 0.9), disparity)
        half = np.array([length, thickness, thickness * rng.choice([0.02, 1])]) / disparity
        scene.add(centre, turn, half, BOX if rng.random() < 0.6 else (0, 1, 1), look)
    if rng.random() < 0.25:
        post = np.array([thickness / 2, _ENDLESS, thickness / 2]) / disparity
        scene.add(scene.point(rng.random(), 0.5, disparity), turn, post, BOX, look)
