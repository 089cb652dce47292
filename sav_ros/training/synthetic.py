"""Endless synthetic stereo video with truth, including the faults that must not give a distance."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from sav_ros.training.frame import Frame
from sav_ros.training.scenes import Scene, log_uniform
from sav_ros.training.sensor import Sensor

_FAULTS = {"": 0.93, "swapped": 0.025, "too near": 0.025, "covered": 0.012, "blank": 0.008}
_LENGTHS = {1: 0.72, 2: 0.08, 3: 0.1, 5: 0.07, 10: 0.03}


def random_clip(rng: Generator, size: tuple[int, int], length: int = 0) -> Iterator[Frame]:
    """A new scene. `size` is width, a multiple of 16, and height.

    With no `length`, it lasts one to ten frames and may have a fault.
    """
    nearest = min(125, size[0] / 3.3) * rng.uniform(0.2, 1)
    scene = Scene(rng, size, nearest)
    sensor = Sensor(rng, size, rng.uniform(1.5, 2) if rng.random() < 0.2 else 1)
    fault = "" if length else rng.choice(list(_FAULTS), p=list(_FAULTS.values()))
    length = length or (1 if fault else rng.choice(list(_LENGTHS), p=list(_LENGTHS.values())))
    camera_speed = log_uniform(rng, 0.5, 14) * (rng.random() < 0.55)
    thing_speed = log_uniform(rng, 2, 20) * (rng.random() < 0.6)
    scene.set_moving(camera_speed, thing_speed)
    high = 128 if rng.random() < 0.6 else int(nearest * rng.uniform(0.85, 1.5))
    for index in range(length):
        if index == 0 or camera_speed or thing_speed:
            images, disparities, sky = scene.shoot()
            scene.advance()
            exposed = [sensor.expose(i, images[i], disparities[i]) for i in range(2)]
        truth = disparities[0]
        if fault == "swapped":
            exposed, truth = exposed[::-1], -disparities[1]
        elif fault == "too near":
            high = max(int(np.quantile(truth, rng.uniform(0, 0.6)) * rng.uniform(0.6, 1)), 24)
            shift = int(rng.integers(0, 60))
            exposed[1], truth = np.roll(exposed[1], -shift, axis=1), truth + shift
        elif fault:
            level = rng.uniform(3, 30 if fault == "covered" else 240)
            for side in (rng.integers(2),) if fault == "covered" else (0, 1):
                exposed[side] = np.full_like(exposed[side], level)
            truth = np.full_like(truth, np.nan)
        findable = (truth > -1) & (truth < high)
        left, right = map(sensor.read, exposed)
        yield Frame(left, right, np.where(findable, truth, np.nan), sky | ~findable, (0, high))
