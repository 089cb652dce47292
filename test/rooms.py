"""Rooms of boxes as an ideal matcher gives them, and questions about a robot's outputs."""

import numpy as np

from sav_ros.demo.room import CARD, CARPET, Mounted
from sav_ros.navigation.cells import Cells
from sav_ros.navigation.settings import NavigationSettings
from sav_ros.navigation.sight import Sight
from sav_ros.navigation.survey import Surveyor

SMALL = Mounted(size=(320, 240), baseline=0.15)
FLOOR = (-1, -20, -1), (40, 20, 0), CARPET
NOTHING_NEAR = Sight(np.empty((0, 3), np.float32), (1, 1), 0.0, "")


def wall_at(x, surface=CARD):
    return (x, -20, -2), (x + 0.1, 20, 20), surface


def drop_at(x, depth=0.4):
    return [((-1, -20, -2), (x, 20, 0), CARPET), ((-1, -20, -2), (40, 20, -depth), CARPET)]


def in_world(mounted, points):
    return np.reshape(points, (-1, 3)) @ mounted.to_world.T + (0, 0, mounted.height)


def count_in(points, box, margin=0.06):
    low, high = np.array(box[:2])
    return int(((points > low - margin) & (points < high + margin)).all(axis=1).sum())


def beams(scan, bearing, within=0.03):
    angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    return np.array(scan.ranges)[np.abs(angles - bearing) < within]


class Drive:
    """One stream at 10 Hz. Its maps have 0.1 px of noise, and no blank or occluded pixels."""

    def __init__(self, **settings):
        self.surveyor, self.stamp = Surveyor(NavigationSettings(**settings)), 0

    def see(self, boxes, mounted=SMALL, frames=1, body=None):
        depth, (_, contrast), _ = mounted.trace(boxes)
        noise = np.random.default_rng(self.stamp).normal(0, 0.1, depth.shape).astype(np.float32)
        disparity = np.float32(mounted.projection.fx * mounted.baseline) / depth + noise
        in_right = np.arange(depth.shape[1]) - disparity
        covered = np.minimum.accumulate(in_right[:, ::-1], axis=1)[:, ::-1] < in_right - 0.5
        valid = (contrast > 0) & (in_right >= 0) & ~covered & (True if body is None else ~body)
        cells = Cells.of(disparity, valid, mounted.projection, body)
        for _ in range(frames):
            self.stamp += 10**8
            survey = self.surveyor.survey(cells, NOTHING_NEAR, self.stamp)
        return survey
