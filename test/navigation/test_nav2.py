"""The example's costmap layer, run by the rules of Nav2's observation buffer and voxel layer."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from rooms import FLOOR, SMALL, Drive, drop_at, in_world, wall_at

from sav_ros.demo.room import CARD, PAINT

EXAMPLE = yaml.safe_load((Path(__file__).parents[2] / "examples/nav2_costmap.yaml").read_text())
COSTMAP = EXAMPLE["local_costmap"]["local_costmap"]["ros__parameters"]
LAYER, CELL = COSTMAP["stereo_layer"], 0.05
SOURCES = [LAYER[name] for name in LAYER["observation_sources"].split()]


class VoxelLayer:
    """Sources drop points by height. Rays clear up to two cells before their point, then marks."""

    def __init__(self):
        self.marked, self.drive = set(), Drive()

    def update(self, boxes, travelled=0.0, mounted=SMALL):
        moved = [
            (np.subtract(a, (travelled, 0, 0)), np.subtract(b, (travelled, 0, 0)), s)
            for a, b, s in boxes
        ]
        survey, eye = self.drive.see(moved, mounted), np.array([travelled, 0, mounted.height])
        clouds = {"/stereo/obstacles": survey.obstacles, "/stereo/obstacles/marks": survey.marks}
        for source in sorted(SOURCES, key=lambda source: source["marking"]):
            points = in_world(mounted, clouds[source["topic"]]) + eye * (1, 0, 0)
            points = self._between(points, source)
            lengths = np.linalg.norm(points - eye, axis=1)
            if source["clearing"] and self.marked:
                ends, rays = (
                    np.minimum(lengths - 2 * CELL, source["raytrace_max_range"]),
                    (points - eye) / lengths[:, None],
                )
                crossed = [
                    self._voxels(eye + rays[ends > step] * step)
                    for step in np.arange(0, ends.max(), CELL / 2)
                ]
                self.marked -= set(np.intersect1d(np.concatenate(crossed), list(self.marked)))
            if source["marking"]:
                near = points[lengths < source["obstacle_max_range"]]
                self.marked |= set(self._voxels(self._between(near, LAYER)))

    def lethal_ahead(self):
        """How far from the start each lethal cell is."""
        return CELL * (np.array(sorted(self.marked)) // 10**6)

    def _between(self, points, limits):
        heights = points[:, 2]
        return points[
            (heights >= limits["min_obstacle_height"]) & (heights <= limits["max_obstacle_height"])
        ]

    def _voxels(self, points):
        cells = np.floor(
            (points - (0, -25, LAYER["origin_z"])) / (CELL, CELL, LAYER["z_resolution"])
        )
        return cells[cells[:, 2] < LAYER["z_voxels"]].astype(int) @ (10**6, 10**3, 1)


def test_it_keeps_the_robots_other_layers_and_times_out():
    assert "plugins" not in COSTMAP
    assert all(0 < source["expected_update_rate"] <= 1 for source in SOURCES)
    monitor = EXAMPLE["collision_monitor"]["ros__parameters"]
    assert "observation_sources" not in monitor
    assert 0 < monitor["stereo"]["source_timeout"] <= 1


def test_a_passer_by_leaves_no_trail_in_a_hall():
    layer, hall, level = VoxelLayer(), [FLOOR, wall_at(12)], replace(SMALL, pitch=0.05)
    layer.update([*hall, ((3, -0.2, 0), (3.2, 0.2, 1.7), CARD)], mounted=level)
    assert len(layer.marked) > 100
    layer.update(hall, mounted=level)
    assert not layer.marked


def test_a_slab_is_remembered_under_the_view_and_a_door_and_a_drop_are_lethal():
    layer, slab = VoxelLayer(), ((1.01, -0.1, 0), (1.1, 0.1, 0.05), CARD)
    for travelled in 0, 0.4, 0.6, 0.7, 0.8, 0.9:
        layer.update([FLOOR, wall_at(12), slab], travelled)
        assert 0.9 < layer.lethal_ahead().min() < 1.11
    for boxes in [FLOOR, wall_at(1.01, PAINT)], [*drop_at(1.01), wall_at(12)]:
        layer = VoxelLayer()
        layer.update(boxes)
        assert 0.9 < layer.lethal_ahead().min() < 1.06
