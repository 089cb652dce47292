import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cameras import BASELINE, CENTRE, FOCAL, STEP, infos, wall, with_box
from rendered_rigs import turn
from rooms import FLOOR, SMALL, beams, in_world, wall_at

pytest.importorskip("rclpy")
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile
from robots import LIBRARY, PATIENCE, cloud_of
from sav_ros.msg import Box
from sav_ros.srv import Locate

from sav_ros.demo.room import CARD
from sav_ros.nodes.messages import message_type
from sav_ros.pipeline.decoding import stamp_of
from sav_ros.pipeline.packing import NAVIGATION, TF
from sav_ros.pipeline.sensor_messages import SensorMessages

ROOT = Path(__file__).parents[2]
ROOM = [FLOOR, wall_at(4), ((1, -0.2, 0), (1.2, 0.2, 0.2), CARD)]
CARTON = Box(x1=147.0, y1=77.0, x2=212.0, y2=162.0)
RANGE = FOCAL * BASELINE / 40


def film_room(robot, done, views):
    robot.film(done, lambda: robot.frame(views, SMALL.rig.camera_infos()))


def test_a_robot_may_drive_until_a_lens_is_covered_and_again_after(robot):
    robot.start(min_depth=0.3)
    heard, depths = [robot.listen(topic) for topic in NAVIGATION], robot.listen("depth/image")
    left, right = SMALL.views(ROOM)
    film_room(robot, lambda: all(heard), (left, right))
    scan, floor, marks, _ = (each[-1] for each in heard)
    under = floor.pose.position
    assert np.abs(in_world(SMALL, (under.x, under.y, under.z))).max() < 0.01
    assert beams(scan, 0) == pytest.approx(1, abs=0.03)
    assert in_world(SMALL, cloud_of(marks))[:, 2].min() > 0.025

    covered = robot.stamp

    def alarmed():
        return any(
            s.level == DiagnosticStatus.ERROR and "blind" in s.message for s in robot.statuses
        )

    film_room(
        robot, lambda: alarmed() and stamp_of(depths[-1]) > covered + 3 * STEP, (left, 0 * right)
    )
    assert max(stamp_of(each[-1]) for each in heard) <= covered
    film_room(robot, lambda: min(stamp_of(each[-1]) for each in heard) > covered, (left, right))


def test_the_scans_frame_is_on_tf_which_alone_wakes_nothing(robot):
    pytest.importorskip("tf2_msgs")
    robot.start(min_depth=0.3)
    links, views = robot.listen("/tf", kind=message_type(TF)), SMALL.views(ROOM)
    film_room(robot, lambda: len(robot.statuses) > 2, views)
    assert not links
    assert "idle" in robot.statuses[-1].message
    scans = robot.listen("scan")
    film_room(robot, lambda: scans and links, views)
    scan, floor = links[-1].transforms
    assert (scan.header.frame_id, scan.child_frame_id) == ("optical", scans[-1].header.frame_id)
    p = floor.transform.translation
    assert np.abs(in_world(SMALL, (p.x, p.y, p.z))).max() < 0.01


def test_the_rectified_frame_is_latched_on_tf_static(robot):
    pytest.importorskip("tf2_msgs")
    robot.start()
    depths, turned = robot.listen("depth/image"), [replace(each, r=turn(y=1.5)) for each in infos()]
    robot.film(lambda: depths, lambda: robot.frame(cameras=turned))
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    links = robot.listen("/tf_static", latched, message_type(TF))
    robot.until(lambda: links)
    (link,) = links[0].transforms
    assert link.child_frame_id == depths[0].header.frame_id == "optical_rectified"
    assert abs(link.transform.rotation.y) == pytest.approx(np.sin(np.radians(0.75)))


def test_locate_wakes_the_node_and_answers_for_the_frame_that_is_named(robot):
    robot.start()
    views, client = with_box(wall(), 150), robot.node.create_client(Locate, "locate")
    robot.until(client.service_is_ready)
    robot.wait(0.1)
    asked = client.call_async(Locate.Request(boxes=[CARTON, Box()]))
    robot.film(asked.done, lambda: robot.frame(views))
    first = asked.result()
    carton, empty = first.objects
    true = np.append(np.subtract((179.5, 119.5), CENTRE) / FOCAL, 1) * RANGE
    assert (carton.centre.x, carton.centre.y, carton.centre.z) == pytest.approx(true, abs=0.01)
    assert carton.size.x == pytest.approx(60 * RANGE / FOCAL, rel=0.1)
    assert (first.header.frame_id, empty.accepted, np.isnan(empty.centre.z)) == (
        "optical",
        False,
        True,
    )

    later = robot.stamp + 4 * STEP
    robot.film(lambda: robot.stamp > later)
    mask, make = np.zeros((240, 320), np.uint8), SensorMessages(LIBRARY)
    mask[80:160, 150:210] = 255
    masks = [make.image(first.header, mask)]
    again = robot.call(Locate, "locate", masks=masks, stamp=first.header.stamp)
    assert again.objects[0].centre.z == pytest.approx(RANGE, abs=0.01)
    both = robot.call(Locate, "locate", boxes=[CARTON], masks=masks, stamp=first.header.stamp)
    assert (both.success, "not both" in both.message) == (False, True)
    stale = robot.call(Locate, "locate", boxes=[CARTON], stamp=Time(sec=5))
    assert (stale.success, "no depth for the stamp 5.000" in stale.message) == (False, True)


def test_detections_become_objects_also_when_they_come_before_the_depth(robot):
    vision = pytest.importorskip("vision_msgs.msg")
    robot.start()
    heard, views = robot.listen("objects", kind=vision.Detection3DArray), with_box(wall(), 150)
    carton = vision.Detection2D(id="7", results=[vision.ObjectHypothesisWithPose()])
    carton.results[0].hypothesis.class_id = "carton"
    carton.bbox.center.position.x, carton.bbox.center.position.y = 179.5, 119.5
    carton.bbox.size_x, carton.bbox.size_y = 66.0, 86.0

    def frame():
        made = robot.frame(views)
        found = [vision.Detection2D(), carton]
        return {
            "detections": vision.Detection2DArray(header=made["left"].header, detections=found)
        } | made

    robot.film(lambda: heard, frame)
    (placed,) = heard[0].detections
    assert (placed.id, placed.results[0].hypothesis.class_id) == ("7", "carton")
    assert placed.bbox.center.position.z == pytest.approx(RANGE, abs=0.01)
    assert placed.bbox.size.y == pytest.approx(80 * RANGE / FOCAL, rel=0.1)
    assert 0 < placed.results[0].pose.covariance[14] < 0.01**2


def test_the_manuals_walk_through(ros):
    lines = re.search(r"```sh\n(.*?)```", (ROOT / "docs/robots.md").read_text(), re.DOTALL)[1]
    lines = lines.replace("ros2 run sav_ros ", "python3 -m sav_ros.nodes.").splitlines()
    camera, _, reader = started = [
        subprocess.Popen(
            ["timeout", str(PATIENCE), sys.executable, *line.split()[1:]],
            cwd=ROOT, stdout=subprocess.PIPE, text=True,
        )
        for line in lines
    ]  # fmt: skip
    try:
        assert "free for 1.0 m\n" in reader.stdout
        camera.terminate()
        assert "stop: no scan is coming\n" in reader.stdout
    finally:
        for process in started:
            process.terminate()
            process.communicate()
