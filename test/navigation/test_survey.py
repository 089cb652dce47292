from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rooms import FLOOR, SMALL, Drive, beams, count_in, drop_at, in_world, wall_at

from sav_ros import DepthCamera
from sav_ros.demo.room import CARD, PAINT
from sav_ros.images import write_image
from sav_ros.navigation.cells import Cells
from sav_ros.navigation.sight import look

HALL = [FLOOR, wall_at(9)]
BOX = (1.5, 0.3, 0), (1.8, 0.7, 0.4), CARD


def test_marks_are_what_must_be_avoided_and_nothing_else():
    leg, slab = (
        ((1.2, -0.42, 0), (1.225, -0.395, 0.45), CARD),
        ((1, -0.1, 0), (1.1, 0.1, 0.05), CARD),
    )
    shelf, sign = ((2.5, -1.5, 0.8), (2.8, -1, 0.85), CARD), ((3, -0.5, 1.1), (3.1, 0.5, 1.4), CARD)
    mat = (0.5, -0.3, 0), (0.8, 0.3, 0.015), CARD
    survey = Drive(robot_height=1).see([*HALL, BOX, leg, slab, shelf, sign, mat])
    marks = in_world(SMALL, survey.marks)
    counts = [count_in(marks, thing) for thing in (BOX, leg, slab, shelf)]
    assert min(counts) > 10
    assert sum(counts) == len(marks)
    assert beams(survey.scan, np.arctan2(0.5, 1.5)) == pytest.approx(np.hypot(0.5, 1.5), rel=0.025)
    assert beams(survey.scan, 0) == pytest.approx(1, abs=0.02)


def test_the_scan_is_clear_only_where_it_was_seen():
    blank_bag = (2, -1, 0), (2.3, -0.5, 0.2), PAINT
    scan = Drive().see([*HALL, blank_bag]).scan
    assert np.isposinf(beams(scan, 0.1, 0.25)).all()
    assert np.isnan(beams(scan, np.arctan2(-0.75, 2), 0.08)).all()
    assert np.isnan(beams(scan, 0.8, 0.08)).all()
    assert scan.range_max == pytest.approx(5, abs=0.11)

    steep = Drive().see(HALL, replace(SMALL, height=1, pitch=0.9)).scan
    assert len(steep.ranges) == len(scan.ranges)
    assert np.isposinf(beams(steep, 0, 0.3)).all()
    assert 2.1 < steep.range_max <= 1 / np.tan(0.9 - np.arctan(120 / SMALL.projection.fy))


@pytest.mark.parametrize("depth", [0.15, 0.4, 1.5])
def test_the_edge_of_a_drop_is_marked(depth):
    survey = Drive().see([*drop_at(1, depth), wall_at(30)], frames=2)
    assert beams(survey.scan, 0, 0.1) == pytest.approx(1, abs=0.04)
    assert np.isfinite(beams(survey.scan, 0, 0.55)).all()
    assert in_world(SMALL, survey.marks)[:, 2].min() > 0.04


def test_a_drop_starts_where_the_floor_was_last_seen():
    dark_steps = (1, -20, -2), (2, 20, -0.15), PAINT
    survey = Drive().see([*drop_at(1), dark_steps, wall_at(9)], frames=2)
    assert beams(survey.scan, 0) == pytest.approx(1, abs=0.04)


def test_a_plain_door_is_marked_at_its_foot_and_a_plain_patch_of_floor_is_not():
    door, patch = ((0.8, 0, 0), (0.9, 9, 2), PAINT), ((0.6, -0.5, -1), (1.5, -0.1, 0.001), PAINT)
    survey = Drive().see([*HALL, door, patch])
    marks = in_world(SMALL, survey.marks)
    assert count_in(marks, door, 0.03) == len(marks) > 50
    assert beams(survey.scan, 0.2) == pytest.approx(0.8 / np.cos(0.2), abs=0.03)
    high_enough = (0.7, 0, 0.1), (0.9, 9, 2)
    assert count_in(in_world(SMALL, survey.obstacles), high_enough, 0) > 25


def test_a_camera_that_hangs_upside_down_works_once_its_mounting_is_given():
    drive = Drive(camera_height=0.3, camera_pitch=0.15, camera_roll=np.pi)
    door = (1.2, 0.2, 0), (1.3, 0.6, 2), PAINT
    scan = drive.see([*HALL, door], replace(SMALL, roll=np.pi)).scan
    assert beams(scan, 0.3) == pytest.approx(1.2 / np.cos(0.3), abs=0.06)
    assert np.isposinf(beams(scan, -0.2, 0.2)).all()


def test_obstacles_keeps_the_floor_and_has_a_few_true_points_beyond_its_range():
    points = in_world(SMALL, Drive().see(HALL).obstacles)
    far = points[points[:, 0] > 5.2]
    assert count_in(points, FLOOR, 0.02) > 9000
    assert 1500 < len(far) < 3000
    assert (np.abs(far[far[:, 2] > 0.1, 0] - 9) < 1.3).all()
    assert far[:, 2].max() > 3


@given(
    st.integers(0, 99),
    st.integers(1, 230),
    st.integers(1, 130),
    st.floats(0, 1),
    st.sampled_from([0, 0.3]),
)
@pytest.mark.filterwarnings("error")
def test_any_map_of_any_size_gives_well_formed_outputs(seed, width, height, share, mounting):
    rng, camera = np.random.default_rng(seed), replace(SMALL, size=(width, height)).projection
    disparity = np.float32(rng.normal(0, 0.3, (height, width)) + np.arange(height)[:, None] / 3)
    body = rng.random(disparity.shape) < 0.01
    valid = (rng.random(disparity.shape) < share) & ~body
    left = rng.integers(0, 255, disparity.shape, np.uint8)
    sight = look(left, np.roll(left, -seed, axis=1), (0, 16), body if seed % 2 else None)
    sight.refute(valid, disparity)
    cells = Cells.of(disparity, valid, camera, body)
    survey = Drive(camera_height=mounting).surveyor.survey(cells, sight, 0)
    assert np.isfinite(np.vstack([survey.marks, survey.obstacles])).all()
    assert len(survey.obstacles) <= 20_000
    ranges = survey.scan.ranges
    assert not ((ranges < 0.01) | (np.isfinite(ranges) & (ranges > survey.scan.range_max))).any()


def test_the_robots_own_body_is_no_obstacle_and_hides_nothing(tmp_path):
    bumper = (0.1, -0.3, 0), (0.36, 0.3, 0.1), CARD
    body = SMALL.trace([bumper])[0] < 1
    write_image(tmp_path / "body.png", body.astype(np.uint8) * 255)
    views = SMALL.views([*HALL, bumper])
    for mask, marked in ("", True), (tmp_path / "body.png", False):
        camera = DepthCamera(SMALL.rig, body_mask=mask, min_depth=0.28)
        frame = camera.process(*views)
        assert frame.valid[body].any() == marked
        assert (beams(camera.survey(frame).scan, 0) < 0.5).any() == marked


@pytest.mark.parametrize("model", ["stream", "sgbm"])
def test_what_is_nearer_than_the_search_is_marked_and_reported(model):
    camera = DepthCamera(replace(SMALL, baseline=0.07).rig, model=model)
    mounted, leg = replace(SMALL, baseline=0.07), ((0.16, -0.09, 0), (0.26, 0.02, 0.8), CARD)
    frame = camera.process(*mounted.views([FLOOR, wall_at(4), leg]))
    assert "nearer than the blind distance, 0.23 m" in frame.too_near
    assert np.isfinite(frame.depth[mounted.trace([leg])[0] < 1]).mean() < 0.05
    assert beams(camera.survey(frame).scan, -0.2).min() == pytest.approx(0.16, abs=0.02)
    camera.reset()
    frame = camera.process(*mounted.views([FLOOR, wall_at(4), BOX], seed=1))
    assert not frame.too_near + frame.fault
    assert np.nanmin(camera.survey(frame).scan.ranges) > 1.3
