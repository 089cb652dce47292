import csv
import json
import re
import shutil
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from cameras import (
    DEPTH,
    SHIFT,
    SIZE,
    START,
    STEP,
    messages,
    moving_frames,
    wall,
    write_bag,
    write_folder,
    write_video,
)  # fmt: skip
from commands import refusal, sav
from field_cases import assert_is_wall
from rosbags.highlevel import AnyReader

from sav_ros.pipeline.decoding import pixels_of, stamp_of
from sav_ros.recordings.bags.writer import BagMessages


def shifts(folder):
    return [np.median(cv2.imread(str(p), -1)) / 256 for p in sorted(folder.glob("disp/*.png"))]


def video_length(folder):
    return cv2.VideoCapture(str(folder / "preview.mp4")).get(cv2.CAP_PROP_FRAME_COUNT)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def depths_in(bag):
    with AnyReader([bag]) as reader:
        wanted = [each for each in reader.connections if each.topic == "/depth/image"]
        return [reader.deserialize(data, c.msgtype) for c, _, data in reader.messages(wanted)]


def test_a_folder_gives_disparity_clouds_and_a_video(tmp_path):
    out = tmp_path / "out"
    sav("run", write_folder(tmp_path / "in", 3), "-o", out, "--ply", "--video")
    assert shifts(out) == pytest.approx([SHIFT] * 3, abs=0.2)
    body = (out / "clouds/000002.ply").read_bytes().partition(b"end_header\n")[2]
    assert np.median(np.frombuffer(body, "3f4, 3u1")["f0"][:, 2]) == pytest.approx(DEPTH, 0.015)
    assert video_length(out) == 3
    assert json.loads((out / "run.json").read_text())["complete"]


def test_nothing_is_overwritten_unasked(tmp_path):
    folder, out = write_folder(tmp_path / "in", 3), tmp_path / "out"
    sav("run", folder, "-o", out)
    assert "--overwrite" in refusal("run", folder, "-o", out)
    assert "is the input" in refusal("run", folder, "-o", folder, "--overwrite")
    assert "holds no recording" in refusal("run", tmp_path / "in/disp", "-o", out, "--overwrite")
    assert len(shifts(out)) == 3
    sav("run", folder / "left/000000.png", folder / "right/000000.png", "-o", out, "--overwrite")
    assert len(shifts(out)) == 1


@pytest.mark.parametrize("option", [("--min-disparity", -8), ("--disparity-range", 300)])
def test_a_range_that_png_cannot_hold_gives_pfm(tmp_path, option):
    sav("run", write_folder(tmp_path / "in", 1), "-o", tmp_path / "out", *option)
    stored = cv2.imread(str(tmp_path / "out/disp/000000.pfm"), -1)
    assert np.median(stored) == pytest.approx(SHIFT, abs=0.2)


@pytest.mark.parametrize(
    "names", [("image_2", "image_3"), ("mav0/cam0/data", "mav0/cam1/data"), ("Left", "RIGHT")]
)
def test_folder_layouts(tmp_path, names):
    folder = write_folder(tmp_path / "in", 2, truth=False)
    for side, name in zip(("left", "right"), names, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / side).rename(folder / name)
    sav("run", folder, "-o", tmp_path / "out")
    assert shifts(tmp_path / "out") == pytest.approx([SHIFT] * 2, abs=0.2)


def test_videos(tmp_path):
    lefts, rights = zip(*(wall(pan=4 * index) for index in range(6)), strict=True)
    left, right = (
        write_video(tmp_path / "l.avi", lefts[2:]),
        write_video(tmp_path / "r.avi", rights),
    )
    sav("run", left, right, "--frame-offset", 2, "-o", tmp_path / "a")
    both = write_video(tmp_path / "both.avi", [np.hstack(wall())] * 4)
    sav("run", both, "--images", "side_by_side", "-o", tmp_path / "b")
    assert shifts(tmp_path / "a") + shifts(tmp_path / "b") == pytest.approx([SHIFT] * 8, abs=0.3)
    slow = write_video(tmp_path / "slow.avi", rights, 25)
    assert "30 frames a second" in refusal("run", left, slow, "-o", tmp_path / "c")


def test_a_new_bag_keeps_the_stamps(tmp_path):
    sav("run", write_bag(tmp_path / "in", moving_frames(3)), "-o", tmp_path / "out", "--bag")
    depths = depths_in(tmp_path / "out/bag")
    assert list(map(stamp_of, depths)) == [START + index * STEP for index in range(3)]
    assert_is_wall(pixels_of(depths[-1]))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_leaves_readable_output(tmp_path, number):
    bag, out = write_bag(tmp_path / "in", moving_frames(200)), tmp_path / "out"
    line = [sys.executable, "-m", "sav_ros", "run", bag, "-o", out, "--bag", "--video"]
    with subprocess.Popen(
        line, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not (out / "disp/000002.png").exists():
            time.sleep(0.01)
        process.send_signal(number)
    assert process.returncode == 1
    assert not json.loads((out / "run.json").read_text())["complete"]
    assert 3 <= len(depths_in(out / "bag")) == len(shifts(out)) == video_length(out) < 200
    assert cv2.imread(str(max(out.glob("disp/*.png"))), -1).shape == SIZE[::-1]


def test_a_failed_run_changes_nothing(tmp_path):
    folder, out = write_folder(tmp_path / "in", 1), tmp_path / "out"
    swapped = "run", folder / "right", folder / "left", "-o", out, "--overwrite"
    refusal(*swapped)
    assert not out.exists()
    sav("run", folder, "-o", out, "--ply")
    before = contents(out)
    refusal(*swapped)
    assert contents(out) == before
    sav("run", folder, "-o", out, "--overwrite")
    assert sorted(path.name for path in out.iterdir()) == ["disp", "frames.csv", "run.json"]


def test_only_our_own_files_are_replaced(tmp_path):
    folder, out = write_folder(tmp_path / "in", 1), tmp_path / "out"
    line = "run", folder, "-o", out, "--overwrite"
    (out / "bag").mkdir(parents=True)
    (out / "bag/drive.mcap").write_text("mine")
    (out / "run.json").write_text('{"format": 1, "robot": "r2"}')
    assert "not from `sav run`" in refusal(*line)
    (out / "run.json").unlink()
    sav(*line)
    sav(*line)
    assert "not from `sav run`" in refusal(*line, "--bag")
    assert (out / "bag/drive.mcap").read_text() == "mine"
    (out / "disp/notes.txt").write_text("mine")
    assert "notes.txt" in refusal(*line)


def test_a_full_disk_leaves_readable_output(tmp_path, monkeypatch):
    folder, out = write_folder(tmp_path / "in", 12), tmp_path / "out"
    usage = shutil.disk_usage(tmp_path)

    def small_disk(_):
        used = sum(path.stat().st_size for path in out.rglob("*"))
        return usage._replace(free=25_000_000 - used)

    monkeypatch.setattr(shutil, "disk_usage", small_disk)
    assert "is full" in refusal("run", folder, "-o", out, "--bag", "--video")
    assert 0 < len(depths_in(out / "bag")) == len(shifts(out)) == video_length(out) < 12
    assert not json.loads((out / "run.json").read_text())["complete"]


def test_depth_and_rectified_images(tmp_path):
    folder, out = write_folder(tmp_path / "in", 1), tmp_path / "out"
    sav("run", folder, "-o", out, "--depth", "--rectified")
    assert np.median(cv2.imread(str(out / "depth/000000.png"), -1)) == pytest.approx(2000, abs=25)
    for name in "left/000000.png", "right/000000.png":
        assert np.array_equal(cv2.imread(str(out / name)), cv2.imread(str(folder / name)))
    sav("run", folder, "-o", out, "--depth", "--pfm", "--overwrite")
    assert_is_wall(cv2.imread(str(out / "depth/000000.pfm"), -1))
    assert not (out / "left").exists()


def test_it_reports_where_a_robot_would_have_stopped(tmp_path):
    dark = np.random.default_rng(0).integers(0, 4, (2, *SIZE[::-1], 3), np.uint8)
    pairs = [wall(), wall(shift=110, pan=9), list(dark), wall(pan=3), [wall(pan=6)[0]] * 2]
    pairs += [(wall(pan=9 + index)[0], wall(pan=9)[1]) for index in range(8)]
    frames = (messages(BagMessages(), START + n * STEP, views) for n, views in enumerate(pairs))
    said = sav("run", write_bag(tmp_path / "in", frames), "-o", tmp_path / "out").stderr
    rows = list(csv.DictReader((tmp_path / "out/frames.csv").read_text().splitlines()))
    found = [row["condition"] for row in rows]
    assert "too_near" in found[1].split()
    assert [found[n] for n in (0, 2, 3, 4, -1)] == ["", "blind", "", "duplicated", "frozen"]
    assert float(rows[0]["blind_distance_m"]) == pytest.approx(30 / 64)
    assert re.search(r"too_near in 1 of 13 frames, first at pair 1: .* 0\.47 m", said)
    assert "duplicated in 1 of 13" in said


def test_the_version():
    assert re.fullmatch(r"sav, version \d+\.\d+\.\d+\n", sav("--version").output)
