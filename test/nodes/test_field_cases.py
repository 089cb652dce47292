"""One node meets every fault in turn, so each case also shows that it recovered from the last."""

import re

import numpy as np
import pytest
from cameras import STEP
from field_cases import CASES, assert_is_wall

pytest.importorskip("rclpy")
from robots import LIBRARY

from sav_ros.nodes.settings import StereoNodeSettings
from sav_ros.pipeline.decoding import pixels_of, stamp_of


@pytest.fixture(scope="module")
def depths(shared_robot):
    shared_robot.start()
    heard = shared_robot.listen("depth/image")
    shared_robot.film(lambda: heard)
    return heard


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_live(shared_robot, depths, case):
    robot, defaults = shared_robot, vars(StereoNodeSettings())
    changed = {name for each in CASES for name in each.settings}
    assert robot.set(**{name: defaults[name] for name in changed} | case.settings).successful
    robot.stamp += 100 * STEP
    # The two sides' camera_info do not change in one instant, and the rig is checked once a second.
    settled = robot.stamp + (25 if "swapped" in case.name or "rows" in case.name else 4) * STEP
    robot.statuses.clear()

    def frame():
        robot.stamp += STEP
        return case.frame(LIBRARY, robot.stamp)

    def results():
        return [each for each in depths if stamp_of(each) > settled]

    def complained():
        return any(re.search(case.complaint, each.message) for each in robot.statuses)

    if case.complaint:
        robot.film(lambda: complained() and robot.stamp > settled + 4 * STEP, frame)
        assert all(np.isnan(pixels_of(each)).all() for each in results())
    else:
        robot.film(results, frame)
        assert_is_wall(pixels_of(results()[-1]))
        assert results()[-1].header.frame_id == "optical"
    depths.clear()
