import os
import signal
import subprocess

import numpy as np
import pytest
from cameras import CENTRE, DEPTH, FOCAL, SHIFT, START, infos, wall
from posters import degrees_between, poster, stereo_photographs, stereo_rig, turn

pytest.importorskip("rclpy")
import cv2
from builtin_interfaces.msg import Time
from robots import LIBRARY
from sav_ros.msg import FrameChoice, Pixel, SearchRange, Segment
from sav_ros.srv import MatchPoints, Measure, RegisterPlanar, Triangulate
from visualization_msgs.msg import MarkerArray

from sav_ros.pipeline.decoding import stamp_of
from sav_ros.pipeline.sensor_messages import SensorMessages

POINT = Pixel(x=200.0, y=100.0)
SEGMENT = Segment(start=Pixel(x=100.0, y=100.0), end=Pixel(x=250.0, y=100.0))


@pytest.fixture(scope="module")
def robot(shared_robot):
    shared_robot.start("point_match_node", history_frames=8)
    shared_robot.film(lambda: shared_robot.values("frames").get("frames_held"))
    return shared_robot


def held(robot, views=None, cameras=None):
    """Show the node a few frames of this scene, and name the last."""
    for _ in range(3):
        frame = robot.frame(views, cameras)
        robot.publish(frame)
        robot.wait(0.1)
    choice = FrameChoice(stamp=frame["left"].header.stamp)
    robot.until(lambda: robot.call(MatchPoints, "match_points", frame=choice).success)
    return choice


def match(robot, **fields):
    return robot.call(MatchPoints, "match_points", **{"points": [POINT]} | fields)


def test_a_stamp_names_its_own_frame(robot):
    first, second = held(robot), held(robot, wall(2 * SHIFT))
    for frame, depth in (first, DEPTH), (second, DEPTH / 2), (FrameChoice(), DEPTH / 2):
        answer = match(robot, frame=frame)
        assert answer.matches[0].position.z == pytest.approx(depth, rel=0.01)
    assert stamp_of(answer) == robot.stamp
    assert answer.header.frame_id == "optical"


def test_a_stamp_that_is_not_held_is_an_error(robot):
    answer = match(robot, frame=FrameChoice(stamp=Time(sec=START // 10**9 - 5)))
    assert not answer.success
    assert "no frame with stamp" in answer.message
    assert not answer.matches


def test_the_latest_pair_does_not_outlast_the_camera(robot):
    last = held(robot)
    robot.until(lambda: not match(robot).success)
    assert "s old" in match(robot).message
    assert match(robot, frame=last).matches[0].position.z == pytest.approx(DEPTH, rel=0.01)
    held(robot)
    assert match(robot).success


def test_a_request_carries_its_own_images(robot):
    held(robot)
    own = robot.frame(wall(3 * SHIFT))
    answer = match(robot, frame=FrameChoice(left_image=own["left"], right_image=own["right"]))
    assert answer.matches[0].position.z == pytest.approx(DEPTH / 3, rel=0.01)
    assert "both left_image" in match(robot, frame=FrameChoice(left_image=own["left"])).message


def test_every_service_gives_the_true_z_where_the_two_cx_differ(robot):
    markers = robot.listen("measurements", kind=MarkerArray)
    held(robot, wall(SHIFT - 25), infos(cx_right=CENTRE[0] + 25))
    (found,) = match(robot).matches
    (back,) = match(robot, points=[found.right], from_right=True).matches
    (given,) = robot.call(Triangulate, "triangulate", left=[POINT], right=[found.right]).matches
    assert [each.position.z for each in (found, back, given)] == pytest.approx([DEPTH] * 3, 0.01)
    outside = Segment(start=POINT, end=Pixel(x=900.0, y=5.0))
    good, bad = robot.call(Measure, "measure", segments=[SEGMENT, outside]).measurements
    assert good.length == pytest.approx(150 * DEPTH / FOCAL, rel=0.01)
    assert 0 < good.uncertainty < 0.05
    assert np.isnan(bad.length)
    assert bad.reason.startswith("end:")
    robot.until(lambda: markers)
    assert any(f"{good.length:.3f}"[:4] in each.text for each in markers[-1].markers)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"points": [POINT] * 10_001}, "the limit is 10000"),
        ({"search": SearchRange(min_depth=3.0, max_depth=1.0)}, "depth_range"),
    ],
)
def test_a_bad_request_is_explained(robot, fields, complaint):
    answer = match(robot, frame=held(robot), **fields)
    assert not answer.success
    assert complaint in answer.message


def test_a_poster_is_located(robot):
    rig, picture, rotation, position = stereo_rig(), poster(3), turn(10, -25, 5), [0.1, 0, 1.2]
    views = stereo_photographs(rig, picture, 0.6, rotation, np.array(position))
    held(robot, views, rig.camera_infos())
    make = SensorMessages(LIBRARY)
    answer = robot.call(
        RegisterPlanar, "register_planar", reference=make.image(make.header(0, ""), picture)
    )
    at, q = answer.pose.position, answer.pose.orientation
    assert [at.x, at.y, at.z] == pytest.approx(position, abs=0.012)
    vector = np.array([q.x, q.y, q.z]) * 2 * np.arccos(q.w) / np.sqrt(1 - q.w**2)
    assert degrees_between(cv2.Rodrigues(vector)[0], rotation) < 1
    assert answer.width == pytest.approx(0.6, rel=0.01)
    other = make.image(make.header(0, ""), poster(4))
    assert not robot.call(RegisterPlanar, "register_planar", reference=other).success


def test_ctrl_c_does_not_wait_for_the_first_compiling(robot, tmp_path):
    line, environment = robot.command("point_match_node"), {"NUMBA_CACHE_DIR": str(tmp_path)}
    process = subprocess.Popen(line, env=os.environ | environment, stderr=subprocess.PIPE)
    robot.processes.append(process)
    robot.until(lambda: any(tmp_path.rglob("*.nbc")))
    process.send_signal(signal.SIGINT)
    assert b"ready" not in process.communicate(timeout=60)[1]
