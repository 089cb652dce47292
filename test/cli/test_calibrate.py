import cv2
import numpy as np
import pytest
from boards import SQUARE, depth_error, film, pattern, true_rig
from commands import refusal, sav
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from sav_ros import StereoRig
from sav_ros.images import write_image

BOARD = "--board", "7x4", "--square", SQUARE


@pytest.fixture(scope="module")
def pairs():
    return film(true_rig(), pattern((7, 4)), 8)


@pytest.fixture
def folder(pairs, tmp_path):
    for n, pair in enumerate(pairs):
        for side, image in zip(("left", "right"), pair, strict=True):
            write_image(tmp_path / f"{side}_<b>{n}.png", image)
    return tmp_path


def assert_true(folder):
    assert depth_error(StereoRig.load(folder), true_rig()) < 0.005


def test_a_folder_is_calibrated_in_place_and_nothing_earlier_is_lost(folder):
    assert "Used 8 of 8 pairs" in sav("calibrate", folder, *BOARD, "-o", folder).output
    assert_true(folder)
    page = (folder / "report.html").read_text()
    assert (page.count("<polygon"), page.count("data:image/jpeg")) == (16, 3)
    assert "left_&lt;b&gt;7.png" in page

    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert "--overwrite" in refusal("calibrate", folder, *BOARD, "-o", folder)
    again = "calibrate", folder, *BOARD, "-o", folder, "--overwrite"
    assert "too few" in refusal(*again, "--duration", 0.1)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    sav(*again, "--square", 2 * SQUARE)
    assert StereoRig.load(folder).baseline == pytest.approx(0.18, rel=0.01)


def test_a_crossed_side_by_side_video(pairs, tmp_path):
    video, output = tmp_path / "board.avi", tmp_path / "rig"
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter_fourcc(*"MJPG"), 10, (960, 360))
    for left, right in pairs:
        for _ in range(4):
            writer.write(cv2.cvtColor(np.hstack([right, left]), cv2.COLOR_GRAY2BGR))
    writer.release()
    line = "calibrate", video, *BOARD, "-o", output, "--max-pairs", 16, "--layout"
    said = refusal(*line, "side_by_side")
    assert "swapped" in said
    assert "--layout side_by_side_crossed" in said
    assert not output.exists()
    assert "Used 8 of 16 pairs" in sav(*line, "side_by_side_crossed").output
    assert_true(output)


@pytest.mark.parametrize("topic", ["image_raw", "image_rect"])
def test_a_bag_whose_cameras_are_not_yet_calibrated(pairs, tmp_path, topic):
    store = get_typestore(Stores.ROS2_JAZZY)
    types = store.types
    image_kind, info_kind = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
    zeros = [np.zeros(n) for n in (0, 9, 9, 12)]
    roi = types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    with Writer(tmp_path / "bag", version=8) as bag:
        for index, side in enumerate(("left", "right")):
            images = bag.add_connection(f"/{side}/{topic}", image_kind, typestore=store)
            infos = bag.add_connection(f"/{side}/camera_info", info_kind, typestore=store)
            for n, pair in enumerate(pairs, 1):
                stamp = types["builtin_interfaces/msg/Time"](n, 0)
                header = types["std_msgs/msg/Header"](stamp, side)
                image = types[image_kind](header, 360, 480, "mono8", 0, 480, pair[index].ravel())
                info = types[info_kind](header, 0, 0, "", *zeros, 0, 0, roi)
                bag.write(images, n * 10**9, store.serialize_cdr(image, image_kind))
                bag.write(infos, n * 10**9, store.serialize_cdr(info, info_kind))
    said = sav("calibrate", tmp_path / "bag", *BOARD, "-o", tmp_path / "rig").output
    assert_true(tmp_path / "rig")
    assert ("look rectified" in said) == (topic == "image_rect")


def test_mistyped_options(tmp_path):
    line = "calibrate", tmp_path, "-o", tmp_path / "rig"
    assert "9x6" in sav(*line, "--board", "9", "--square", 0.02, status=2).output
