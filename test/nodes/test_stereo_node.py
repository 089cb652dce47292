import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from cameras import (
    BASELINE,
    CENTRE,
    DEPTH,
    FOCAL,
    SHIFT,
    SIZE,
    START,
    STEP,
    infos,
    moving_frames,
    wall,
    with_box,
    write_bag,
    write_calibration,
    write_folder,
)  # fmt: skip
from commands import sav
from field_cases import assert_is_wall, grey
from rendered_rigs import make_rig, render
from rendered_rigs import wall as rendered_wall

pytest.importorskip("rclpy")
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from robots import LIBRARY, Robot, cloud_of
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage
from std_srvs.srv import Trigger

from sav_ros.nodes.stereo_node import StereoNode
from sav_ros.pipeline.decoding import pixels_of, stamp_of


def one_by_one(robot, heard, frames):
    """Each frame's result, from an empty memory, with none dropped."""
    robot.film(lambda: heard)
    robot.wait(0.3)
    assert robot.call(Trigger, "reset").success
    results = []
    for frame in frames:
        heard.clear()
        robot.publish(frame)
        robot.until(lambda: heard)
        assert stamp_of(heard[0]) == stamp_of(frame["left"])
        results.append(heard[0])
    return results


@pytest.mark.parametrize("offset", [0, -20])
def test_every_output_gives_the_true_z(robot, offset):
    robot.start()
    topics = "disparity", "depth/image", "depth/camera_info", "points2", "confidence"
    heard = [robot.listen(topic) for topic in (*topics, "disparity_color")]
    views, cameras = wall(SHIFT + offset), infos(cx_right=CENTRE[0] - offset)
    views[1][-24:, -60:] = 255 - views[1][-24:, -60:]  # so that something is invalid
    robot.film(lambda: all(heard), lambda: robot.frame(views, cameras))
    disparity, depth, info, cloud, confidence, picture = (each[-1] for each in heard)

    values = pixels_of(disparity.image)
    valid = values >= disparity.min_disparity
    assert set(values[~valid]) == {disparity.min_disparity - 1}
    assert values.max() <= disparity.max_disparity
    assert_is_wall(np.where(valid, disparity.f * disparity.t / values, np.nan))
    assert_is_wall(pixels_of(depth))
    points = cloud_of(cloud)
    assert_is_wall(points[..., 2])
    true = np.subtract((200, 60), CENTRE) * DEPTH / FOCAL
    assert points[60, 200, :2] == pytest.approx(true, rel=0.03)
    assert (cloud.point_step, cloud.is_dense, cloud.header.frame_id) == (32, False, "optical")
    assert np.array_equal(points[..., 4:5].copy().view(np.uint8)[..., 2::-1], views[0])
    assert list(info.k) == [FOCAL, 0, CENTRE[0], 0, FOCAL, CENTRE[1], 0, 0, 1]
    assert np.median(pixels_of(confidence)) > 0.9
    assert pixels_of(picture).shape == (*SIZE[::-1], 3)


def test_a_folder_a_bag_and_the_node_agree(robot, tmp_path):
    robot.start()
    live = one_by_one(robot, robot.listen("disparity"), moving_frames(4, LIBRARY))
    for name, path in (
        ("a", write_folder(tmp_path / "f")),
        ("b", write_bag(tmp_path / "g", moving_frames(4))),
    ):
        sav("run", path, "--pfm", "-o", tmp_path / name)
        for index, message in enumerate(live):
            stored = cv2.imread(str(tmp_path / name / f"disp/{index:06d}.pfm"), -1)
            assert np.array_equal(np.nan_to_num(stored, posinf=-1), pixels_of(message.image))


def test_sgbm_equals_opencv_and_is_tuned_while_running(robot):
    robot.start(model="sgbm", disparity_range=64)
    heard, views = robot.listen("disparity"), with_box(wall(), 150)
    for window in 15, 7:
        assert robot.set(correlation_window_size=window).successful
        (message,) = one_by_one(robot, heard, (robot.frame(views) for _ in range(1)))
        peer = cv2.StereoSGBM.create(0, 64, window, 200, 400, 0, 31, 15, 100, 4)
        assert np.array_equal(pixels_of(message.image), peer.compute(*map(grey, views)) / 16)
    refused = robot.set(prefilter_cap=99)
    assert not refused.successful
    assert "prefilter_cap is 99" in refused.reason


def test_best_effort_images_with_camera_info_latched_once(robot):
    robot.qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    robot.publish({key: value for key, value in robot.frame().items() if "info" in key})
    robot.qos = qos_profile_sensor_data
    robot.start()
    heard = robot.listen("depth/image")
    robot.film(lambda: heard, lambda: {k: v for k, v in robot.frame().items() if "info" not in k})
    assert_is_wall(pixels_of(heard[0]))


def test_a_looping_clock_a_torn_pair_and_lone_images(robot):
    robot.start()
    heard = robot.listen("depth/image")
    robot.film(lambda: heard)
    robot.stamp = START - 1000 * STEP
    robot.publish(robot.frame([wall()[0], wall(seed=2)[1]]))
    robot.until(lambda: stamp_of(heard[-1]) == robot.stamp)
    for missing in "left", "right":
        robot.publish({key: value for key, value in robot.frame().items() if key != missing})
        robot.wait(0.1)
    robot.publish(robot.frame())
    robot.until(lambda: stamp_of(heard[-1]) == robot.stamp)
    assert_is_wall(pixels_of(heard[-1]))
    robot.until(lambda: robot.values().get("unpaired_images", 0) >= 2)


def test_the_newest_pair_wins_when_the_model_is_too_slow(robot):
    robot.start(preset="accurate", threads=1)
    heard, views = robot.listen("confidence"), wall(size=(960, 540))
    robot.film(lambda: robot.values().get("dropped_pairs"), lambda: robot.frame(views))
    robot.until(lambda: heard and stamp_of(heard[-1]) == robot.stamp)
    stamps = list(map(stamp_of, heard))
    assert stamps == sorted(set(stamps))
    robot.until(lambda: any(v.key == "latency_ms" for s in robot.statuses for v in s.values))


def test_max_rate(robot):
    robot.start(max_rate=2.0)
    heard = robot.listen("confidence")
    robot.film(lambda: heard)
    start = time.monotonic()
    robot.film(lambda: len(heard) >= 5)
    assert time.monotonic() - start > 1.2
    assert robot.set(max_rate=0.001).successful
    for _ in range(2):
        robot.publish(robot.frame())
        robot.wait(0.3)
    heard.clear()
    assert robot.set(max_rate=30.0).successful
    robot.film(lambda: len(heard) >= 3)


def test_a_change_of_threads_reaches_opencv(robot):
    own, node = cv2.getNumThreads(), StereoNode()
    try:
        for threads, wanted in (own + 1, own + 1), (0, own):
            assert node.set_parameters([Parameter("threads", value=threads)])[0].successful
            robot.until(lambda wanted=wanted: cv2.getNumThreads() == wanted)
    finally:
        node.destroy_node()


def test_without_subscribers_it_takes_no_images(robot):
    robot.start()
    robot.film(lambda: len(robot.statuses) > 1)
    assert "idle" in robot.statuses[-1].message
    assert robot.publishers["left"].get_subscription_count() == 0
    robot.film(lambda: len(robot.statuses) > 3)
    robot.film(lambda: robot.publishers["left_info"].get_subscription_count() == 0)
    heard = robot.listen("depth/image")
    robot.film(lambda: heard)
    assert_is_wall(pixels_of(heard[0]))


def test_compressed_images_on_other_topics(robot):
    robot.start(image_transport="compressed", left_image="a/rect", right_image="b/rect")
    heard = robot.listen("depth/image")

    def frame():
        made = robot.frame()
        for side, name, kind, view in zip(
            ("left", "right"), "ab", ("png", "jpeg"), wall(), strict=True
        ):
            data = cv2.imencode(f".{kind}", view[..., ::-1])[1].tobytes()
            header = made.pop(side).header
            made[f"{name}/rect/compressed"] = CompressedImage(header=header, format=kind, data=data)
        return made

    robot.film(lambda: heard, frame)
    assert_is_wall(pixels_of(heard[0]))


def test_raw_images_give_clouds_in_the_cameras_own_frame(robot):
    rig = make_rig((400, 300), 0.12, 6, (-0.2, 0.05, 0, 0))
    views, cameras = render(rig, [rendered_wall(1.6)]), rig.camera_infos()
    robot.start()
    heard = [robot.listen(t) for t in ("points2", "left/image_rect", "left/camera_info_rect")]

    def frame():
        made = robot.frame(views, cameras)
        return {k if "info" in k else f"{k}/image_raw": v for k, v in made.items()}

    robot.film(lambda: all(heard), frame)
    depth = cloud_of(heard[0][-1])[..., 2]
    assert np.isfinite(depth).mean() > 0.6
    assert np.nanpercentile(np.abs(depth / 1.6 - 1), 80) < 0.012
    assert list(heard[2][-1].p) == pytest.approx(cameras[0].p.ravel())


def test_a_side_by_side_camera_with_a_calibration_file(robot, tmp_path):
    calibration = write_calibration(tmp_path / "calib.txt")
    robot.start(images="side_by_side", left_image="image_raw", calibration=calibration)
    heard, both = robot.listen("depth/image"), np.hstack(wall())
    robot.film(lambda: heard, lambda: {"image_raw": robot.frame([both, both])["left"]})
    assert_is_wall(pixels_of(heard[0]))


def test_two_rigs_keep_apart(robot):
    with Robot() as other:
        robot.start()
        other.start(downscale=2)
        near, far = other.listen("depth/image"), robot.listen("depth/image")
        camera = other.listen("depth/camera_info")
        other.film(lambda: near and camera, lambda: other.frame(wall(2 * SHIFT)))
        robot.film(lambda: far)
    assert_is_wall(2 * pixels_of(near[0]))
    assert_is_wall(pixels_of(far[0]))
    assert (camera[0].width, camera[0].k[0], camera[0].k[2]) == (160, FOCAL / 2, 79.5)


def test_a_best_effort_subscriber_gets_every_obstacle_cloud(robot):
    robot.start()
    heard = robot.listen("obstacles", qos_profile_sensor_data)
    views = wall(size=(640, 480))
    for view, x in zip(views, (301, 261), strict=True):
        view[100:340, x : x + 6] = 35  # a chair's leg, 15 mm thick
    clouds = one_by_one(robot, heard, (robot.frame(views) for _ in range(20)))
    assert max(len(cloud.data) for cloud in clouds) < 300_000
    _, y, z = cloud_of(clouds[-1])[0].T
    on_leg, on_wall = np.abs(z - FOCAL * BASELINE / 40) < 0.05, np.abs(z - DEPTH) < 0.2
    assert np.ptp(y[on_leg]) > 0.45
    assert np.mean(on_leg | on_wall) > 0.999


def test_qos_overrides_hold(robot):
    name = f"qos_overrides.{robot.namespace}"
    robot.start(**{f"{name}/disparity.publisher.reliability": "best_effort"})
    topic = f"{robot.namespace}/disparity"
    robot.until(lambda: robot.node.get_publishers_info_by_topic(topic))
    (found,) = robot.node.get_publishers_info_by_topic(topic)
    assert found.qos_profile.reliability == qos_profile_sensor_data.reliability


def test_the_paper_model_keeps_stamps_and_colours_and_flushes(robot, tmp_path):
    pytest.importorskip("torch")
    from paper_weights import save_narrow

    weights = save_narrow(tmp_path / "narrow.pth")
    robot.start(model="paper", weights=weights, window=3, look_ahead=2, iterations=2)
    heard, sent = robot.listen("points2"), {}
    robot.film(lambda: heard, lambda: robot.frame(wall(size=(96, 64))))
    robot.until(lambda: stamp_of(heard[-1]) == robot.stamp)
    heard.clear()
    for pan in range(4):
        views = wall(size=(96, 64), pan=5 * pan)
        robot.publish(robot.frame(views))
        sent[robot.stamp] = views[0]
        robot.wait(0.6)
    robot.until(lambda: heard and stamp_of(heard[-1]) == robot.stamp)
    stamps = list(map(stamp_of, heard))
    assert stamps == sorted(set(stamps))
    assert len(stamps) >= 3
    for cloud in heard:
        colours = cloud_of(cloud)[..., 4:5].copy().view(np.uint8)[..., 2::-1]
        assert np.array_equal(colours, sent[stamp_of(cloud)])


def test_replay_plays_a_bag_on_its_clock(robot, tmp_path):
    robot.start(use_sim_time=True)
    heard, clock = robot.listen("depth/image"), robot.listen("/clock", kind=Clock)
    player = robot.start("replay_node", bag=write_bag(tmp_path / "bag", moving_frames(20)))
    robot.until(lambda: player.poll() == 0 and heard and stamp_of(heard[-1]) == START + 19 * STEP)
    assert_is_wall(pixels_of(heard[-1]))
    assert clock[-1].clock.sec == START // 10**9


def test_a_bad_parameter_stops_it_with_the_reason(robot):
    ended = subprocess.run(
        robot.command("stereo_node", preset="best"), capture_output=True, text=True
    )
    assert ended.returncode == 1
    assert "preset is 'best'; it must be one of" in ended.stderr


def test_the_demo(ros, tmp_path):
    line = [Path(sys.executable).with_name("sav"), "demo", "-o", tmp_path]
    printed = subprocess.run(line, capture_output=True, text=True, check=True).stdout
    rows = [row.split() for row in printed.splitlines() if row.startswith("still")]
    errors = {row[2]: float(row[5]) for row in rows}
    assert errors["sav_ros"] < errors["sgbm"] < 25
    assert cv2.imread(str(tmp_path / "demo.png")).shape == (1440, 1920, 3)
