"""Endless synthetic stereo video with truth, including the faults that must not give a distance."""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from sav_ros.images import Array
from sav_ros.training.frame import Frame
from sav_ros.training.scenes.builder import log_uniform
from sav_ros.training.scenes.hazards import HAZARDS
from sav_ros.training.scenes.scene import Scene
from sav_ros.training.scenes.sensor import Sensor

_Key = TypeVar("_Key")
_FAULTS = {"": 0.894, "swapped": 0.017, "too near": 0.02, "covered": 0.01, "blank": 0.025}
_FAULTS |= {"torn": 0.025, "unrelated": 0.009}
_LENGTHS = {1: 0.58, 2: 0.15, 3: 0.13, 5: 0.11, 10: 0.027, 24: 0.003}
"""Mostly short: the frames of one clip teach much the same, and the network memorises them."""
_PLACES = {"room": 0.32, "clutter": 0.27, "street": 0.22, "wall": 0.09, "backdrop": 0.1}
_RAYS = {1: 0.35, 2: 0.65}
"""A real pixel gathers light from its whole area. A simulator's may not."""
_HAZARD_SHARE, _BEFORE_WALL = 0.25, 0.38
"""A well-matched wall is what most tempts the network to see through a hazard."""
_FAULT_STAKES = 3
_WHOLE_PAN, _WHOLE_APPROACH = 150, 0.4
"""The most that a clip may turn, in pixels, and advance, as a share of the nearest distance."""


def random_clip(rng: Generator, size: tuple[int, int], length: int = 0) -> Iterator[Frame]:
    """A new scene. `size` is width, a multiple of 16, and height.

    With no `length`, it lasts up to 24 frames, and may have a hazard or a fault, which may end.
    """
    nearest = min(125, size[0] / 3.3) * rng.uniform(0.2, 1)
    high = 128 if rng.random() < 0.5 else int(nearest * rng.uniform(0.9, 1.6))
    fault = "" if length else _drawn(rng, _FAULTS)
    hazard = _drawn(rng, HAZARDS) if not (length or fault) and rng.random() < _HAZARD_SHARE else ""
    if hazard == "too near":
        nearest = min(nearest, 70)
        high = int(nearest * rng.uniform(1, 1.25))
    walled = hazard and rng.random() < _BEFORE_WALL * (2 if hazard == "wires" else 1)
    place = "wall" if walled else _drawn(rng, _PLACES)
    scene = Scene(rng, size, nearest, place=place, hazard=hazard)
    scene.row_error *= rng.choice([0.6, 1, 1, 2.35])
    sensor = Sensor(rng, size, rng.uniform(1.5, 2) if rng.random() < 0.15 else 1)
    length = length or (2 if fault else _drawn(rng, _LENGTHS))
    faulty = 1 if fault in ("torn", "unrelated") or rng.random() < 0.5 else length
    moves = rng.random() < (0.4 if hazard else 0.7)
    camera_speed = min(log_uniform(rng, 0.5, 20), _WHOLE_PAN / length) * moves
    approach = min(log_uniform(rng, 0.005, 0.2), _WHOLE_APPROACH / length) * moves
    thing_speed = min(log_uniform(rng, 2, 20), _WHOLE_PAN / length) * (rng.random() < 0.5)
    approach *= rng.random() < 0.5
    scene.set_moving(camera_speed, thing_speed, approach, float(rng.choice([0.15, 0.5])))
    if camera_speed > 3 and rng.random() < 0.3:
        sensor.smear(camera_speed * rng.uniform(0.1, 0.8))
    flicker, seed = rng.uniform(0, 0.4) * (rng.random() < 0.12), rng.integers(2**32)
    rays = _drawn(rng, _RAYS)
    for index in range(length):
        if index == 0 or camera_speed or thing_speed:
            images, disparities, sky = scene.shoot(rays)
            scene.advance()
            exposed = [sensor.expose(i, images[i], disparities[i]) for i in range(2)]
        views, truth, stakes = exposed, disparities[0], scene.stakes
        if fault == "too near" and index == 0:
            high = max(int(np.quantile(truth, rng.uniform(0, 0.6)) * rng.uniform(0.6, 1)), 24)
        if fault and index < faulty:
            views, truth = _spoiled(fault, np.random.default_rng(seed), exposed, disparities)
        findable, gain = (truth > -1) & (truth < high), np.exp(rng.normal(0, flicker))
        left, right = (sensor.read(side, views[side], gain) for side in range(2))
        lost = ~findable
        if views is exposed:
            # What a thing too near hides from the right camera cannot be told from that thing.
            columns = (np.arange(size[0]) - truth).clip(0).round().astype(int)
            lost |= np.take_along_axis(disparities[1], columns, 1) >= high
        stakes = np.where(lost, np.maximum(stakes, _FAULT_STAKES), stakes)
        yield Frame(left, right, np.where(findable, truth, np.nan), sky | lost, (0, high), stakes)


def _drawn(rng: Generator, chances: dict[_Key, float]) -> _Key:
    return list(chances)[rng.choice(len(chances), p=list(chances.values()))]


def _spoiled(
    fault: str, rng: Generator, views: list[Array], disparities: list[Array]
) -> tuple[list[Array], Array]:
    (left, right), unknown = views, np.full_like(disparities[0], np.nan)
    if fault == "swapped":
        return [right, left], -disparities[1]
    if fault in ("too near", "torn"):
        shift = int(rng.integers(0, 60) if fault == "too near" else rng.integers(-6, 12))
        return [left, np.roll(right, -shift, axis=1)], disparities[0] + shift
    if fault == "unrelated":
        return [left, np.ascontiguousarray(right[::-1, ::-1])], unknown
    flat = np.full_like(left, rng.uniform(3, 30 if fault == "covered" else 240))
    if fault == "blank":
        return [flat, flat], unknown
    return [left, flat] if rng.random() < 0.7 else [flat, right], unknown
