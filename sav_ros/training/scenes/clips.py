"""Endless synthetic stereo video with truth, including the faults that must not give a distance."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from sav_ros.images import Array
from sav_ros.training.frame import Frame
from sav_ros.training.scenes.scene import Scene, log_uniform
from sav_ros.training.scenes.sensor import Sensor

_FAULTS = {"": 0.914, "swapped": 0.017, "too near": 0.02, "covered": 0.01, "blank": 0.005}
_FAULTS |= {"torn": 0.025, "unrelated": 0.009}
_LENGTHS = {1: 0.66, 2: 0.1, 3: 0.12, 5: 0.09, 10: 0.03}


def random_clip(rng: Generator, size: tuple[int, int], length: int = 0) -> Iterator[Frame]:
    """A new scene. `size` is width, a multiple of 16, and height.

    With no `length`, it lasts one to ten frames and may have a fault, which may end.
    """
    nearest = min(125, size[0] / 3.3) * rng.uniform(0.2, 1)
    scene = Scene(rng, size, nearest)
    sensor = Sensor(rng, size, rng.uniform(1.5, 2) if rng.random() < 0.2 else 1)
    fault = "" if length else rng.choice(list(_FAULTS), p=list(_FAULTS.values()))
    length = length or (2 if fault else rng.choice(list(_LENGTHS), p=list(_LENGTHS.values())))
    faulty = 1 if fault in ("torn", "unrelated") or rng.random() < 0.5 else length
    camera_speed = log_uniform(rng, 0.5, 14) * (rng.random() < 0.55)
    thing_speed = log_uniform(rng, 2, 20) * (rng.random() < 0.6)
    scene.set_moving(camera_speed, thing_speed)
    high = 128 if rng.random() < 0.6 else int(nearest * rng.uniform(0.85, 1.5))
    seed = rng.integers(2**32)
    for index in range(length):
        if index == 0 or camera_speed or thing_speed:
            images, disparities, sky = scene.shoot()
            scene.advance()
            exposed = [sensor.expose(i, images[i], disparities[i]) for i in range(2)]
        views, truth = exposed, disparities[0]
        if fault == "too near" and index == 0:
            high = max(int(np.quantile(truth, rng.uniform(0, 0.6)) * rng.uniform(0.6, 1)), 24)
        if fault and index < faulty:
            views, truth = _spoiled(fault, np.random.default_rng(seed), exposed, disparities)
        findable = (truth > -1) & (truth < high)
        left, right = map(sensor.read, views)
        yield Frame(left, right, np.where(findable, truth, np.nan), sky | ~findable, (0, high))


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
