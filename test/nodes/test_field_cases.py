"""One node meets every fault in turn, so each case also shows that it recovered from the last."""

import re

import numpy as np
import pytest
from cameras import STEP
from field_cases import CASES, RAW_CAMERAS, assert_is_wall

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticStatus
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
    robot, defaults = shared_robot, StereoNodeSettings().values()
    changed = {name for each in CASES for name in each.settings}
    assert robot.set(**{name: defaults[name] for name in changed} | case.settings).successful
    # The two sides' camera_info do not change in one instant, so they go first.
    robot.publish({k: m for k, m in case.frame(LIBRARY, robot.stamp).items() if "info" in k})
    robot.wait(0.15)
    start = robot.stamp = robot.stamp + 100 * STEP
    robot.statuses.clear()

    def frame():
        robot.stamp += STEP
        return case.frame(LIBRARY, robot.stamp)

    def results():
        return [each for each in depths if stamp_of(each) > start]

    def complained():
        errors = (each for each in robot.statuses if each.level == DiagnosticStatus.ERROR)
        return any(re.search(case.complaint, each.message) for each in errors)

    if case.complaint:
        robot.film(lambda: complained() and robot.stamp > start + 4 * STEP, frame)
        assert not any(np.isfinite(pixels_of(each)).any() for each in results())
    else:
        robot.film(lambda: len(results()) >= 2, frame)
        for each in results():
            assert_is_wall(pixels_of(each))
            turned = case.cameras is RAW_CAMERAS
            assert each.header.frame_id == ("optical_rectified" if turned else "optical")
    depths.clear()
