import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rooms import FLOOR, SMALL, Drive, beams, count_in, drop_at, in_world, wall_at

from sav_ros import DepthCamera, SettingsError, StereoRig
from sav_ros.demo.room import CARD
from sav_ros.images import read_images

ROOM = [FLOOR, wall_at(4)]
TALL = replace(SMALL, height=1.2, pitch=0.5)
WIDE_TABLE = (0.1, -9, 0.7), (1.9, 9, 0.75), CARD


def assert_is_floor(survey, mounted, metres=0.01):
    assert np.abs(in_world(mounted, survey.floor[:3, 3])).max() < metres
    assert mounted.to_world @ survey.floor[:3, :3] == pytest.approx(np.eye(3), abs=0.006)


@settings(max_examples=25)
@given(st.floats(0.15, 1.5), st.floats(0, 1), st.floats(-0.3, 0.3))
def test_any_mounting_is_found_and_its_floor_has_no_marks(height, pitch, roll):
    mounted = replace(SMALL, height=height, pitch=pitch, roll=roll, baseline=0.08 + height / 8)
    survey = Drive().see([FLOOR, wall_at(4.5)], mounted, frames=2)
    assert_is_floor(survey, mounted)
    assert (in_world(mounted, survey.marks)[:, 0] > 4).all()


def test_it_is_steady_and_follows_a_jolt_at_once():
    drive = Drive()
    heights = [np.linalg.norm(drive.see(ROOM).floor[:3, 3]) for _ in range(12)]
    assert np.ptp(heights) < 0.001
    braking = replace(SMALL, pitch=SMALL.pitch + 0.05, roll=0.02)
    assert_is_floor(drive.see(ROOM, braking), braking)


def test_a_wall_is_no_floor_and_then_every_point_in_range_is_a_mark():
    drive = Drive()
    for pitch in -0.3, 0, 0.4:
        survey = drive.see([wall_at(2)], replace(SMALL, pitch=pitch), frames=3)
        assert survey.floor is None
        assert len(survey.marks) > 17_000
    assert "no floor" in drive.surveyor.warning
    flying = Drive(find_floor=False)
    survey = flying.see(ROOM)
    assert (survey.floor, flying.surveyor.warning) == (None, "")
    assert count_in(in_world(SMALL, survey.marks), FLOOR) > 5000


def test_it_is_kept_while_hidden_but_not_for_ever():
    drive = Drive()
    drive.see(ROOM, frames=6)
    assert_is_floor(drive.see([FLOOR, wall_at(0.3)], frames=90), SMALL)
    assert drive.see([FLOOR, wall_at(0.3)], frames=20).floor is None
    assert_is_floor(drive.see(ROOM), SMALL)


def test_a_table_top_is_never_the_floor():
    table = (0.3, -0.2, 0.7), (1.6, 2, 0.75), CARD
    drive = Drive()
    assert_is_floor(drive.see([*ROOM, table], TALL, frames=6), TALL)
    survey = drive.see([FLOOR, wall_at(1.9), WIDE_TABLE], TALL, frames=40)
    assert_is_floor(survey, TALL)
    assert count_in(in_world(TALL, survey.marks), WIDE_TABLE) > 5000
    survey = drive.see([FLOOR, wall_at(1.9), WIDE_TABLE], TALL, frames=80)
    assert survey.floor is None
    assert "0.45 m under the camera" in drive.surveyor.warning


def test_a_start_at_a_table_is_mended_when_the_floor_shows_before_it():
    drive = Drive()
    drive.see([FLOOR, wall_at(1.9), WIDE_TABLE], TALL, frames=20)
    backed_off = (1.1, -9, 0.7), (2.9, 9, 0.75), CARD
    assert_is_floor(drive.see([*ROOM, backed_off], TALL, frames=16), TALL)


def test_the_foot_of_a_stair_is_never_the_floor():
    drive = Drive()
    assert_is_floor(drive.see([*drop_at(0.6), wall_at(4)], frames=6), SMALL)
    survey = drive.see([*drop_at(0.2), wall_at(4)], frames=150)
    assert_is_floor(survey, SMALL)
    assert beams(survey.scan, 0).max() < 0.4


def test_parameters_give_the_mounting():
    mounted = replace(SMALL, pitch=0.3, roll=-0.2)
    drive = Drive(camera_height=0.3, camera_pitch=0.3, camera_roll=-0.2)
    assert_is_floor(drive.see([wall_at(0.3)], mounted), mounted, 1e-6)
    with pytest.raises(SettingsError, match="need camera_height"):
        Drive(camera_pitch=0.3)


@pytest.mark.parametrize(
    ("clip", "heights", "bare"),
    [
        ("bologna_robot", (0.24, 0.31), (0, 345, 640, 480)),
        ("kittiodom_clip1", (1.6, 1.7), (520, 220, 640, 370)),
        ("southken_office", (0.9, 1.3), (500, 420, 960, 540)),
    ],
)
def test_real_floors_are_steady_and_bare(data, clip, heights, bare):
    """`bare` is a model-labelled box of floor. KITTI's camera is stated to be 1.65 m up."""
    folder = data / "video" / clip
    meta = json.loads((folder / "meta.json").read_text())
    size, known = (meta["width"], meta["height"]), meta["calibration"]
    f = known["fx"] or 0.55 * size[0]
    k = np.array(
        [[f, 0, known["cx"] or size[0] / 2], [0, f, known["cy"] or size[1] / 2], [0, 0, 1]]
    )
    shift = [-(known["baseline_m"] or 0.12), 0, 0]
    camera = DepthCamera(
        StereoRig.from_matrices(k, None, k, None, np.eye(3), shift, size), obstacle_range=20
    )
    found = []
    for left in sorted((folder / "left").iterdir())[:6]:
        survey = camera.survey(camera.process(*read_images(left, folder / "right" / left.name)))
        found.append(np.linalg.norm(survey.floor[:3, 3]))
        pixels = (survey.marks / survey.marks[:, 2:] @ k.T)[:, :2]
        assert not ((pixels > bare[:2]) & (pixels < bare[2:])).all(axis=1).any()
        assert len(pixels) > 500
    assert heights[0] < min(found) <= max(found) < min(heights[1], 1.03 * min(found))
