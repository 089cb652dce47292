import re

import cv2
import numpy as np
import pytest
from fences import KINDS, RIG, fence
from hypothesis import given
from hypothesis import strategies as st
from rendered_rigs import (
    RIGS,
    Shape,
    make_rig,
    pixels_of,
    render,
    texture,
    turn,
    underwater_rig,
    underwater_scene,
    wall,
)
from skimage.data import stereo_motorcycle

from sav_ros import InputError, SettingsError, StereoRig, match_points, measure
from sav_ros.matching.points import triangulate_points


@pytest.mark.parametrize("source", ["left", "right"])
@pytest.mark.parametrize("name", RIGS)
def test_points_on_a_slanted_wall(name, source):
    rig, plane = RIGS[name], wall(1.5, rotation=turn(10, 20))
    true = np.array([plane.at(x, y) for x in (-0.3, 0.1, 0.4) for y in (-0.3, 0, 0.3)])
    left, right = pixels_of(rig, true)
    found = match_points(
        rig, *render(rig, [plane]), left if source == "left" else right, source=source
    )
    assert found.accepted.all()
    assert np.abs([found.left_points - left, found.right_points - right]).max() < 0.12
    assert (np.linalg.norm(found.xyz - true, axis=1) < 3 * found.uncertainty).all()


@given(st.sampled_from(list(RIGS)), st.floats(-0.3, 0.3), st.floats(-0.3, 0.3), st.floats(0.5, 30))
def test_triangulation_inverts_projection(name, x, y, z):
    true = np.array([[x * z, y * z, z]])
    found = triangulate_points(RIGS[name], *pixels_of(RIGS[name], true))
    assert found.xyz == pytest.approx(true, abs=1e-7 * z)


def test_two_pixels_that_are_not_one_point_are_refused():
    found = triangulate_points(make_rig(), [[200, 100], [200, 100]], [[180, 160], [220, 100]])
    assert "not one point" in found.reasons[0]
    assert "in front" in found.reasons[1]
    assert np.isnan(found.xyz).all()


def test_flat_repeated_hidden_and_unseen_points_are_refused():
    rig = make_rig()
    stripes = np.tile(128 + 80 * np.sin(np.arange(1024, dtype=np.float32) * 0.4), (1024, 1))
    box = Shape((0.2, 0, 0.8), turn(), texture(5), 2.0, 0.2, "box")
    for shapes, point, reason in (
        ([wall(2, picture=np.full((64, 64), 120, np.float32))], (240, 180), "texture|ambiguous"),
        ([wall(2, picture=stripes)], (340, 180), "ambiguous"),
        ([wall(4), box], (218, 180), "occluded|ambiguous"),
        ([wall(1)], (15, 180), "view|occluded|ambiguous"),
        ([wall(1)], (-40, 180), "outside the image"),
    ):
        found = match_points(rig, *render(rig, shapes), [point])
        assert re.search(reason, found.reasons[0]), point
        assert np.isnan(found.xyz).all()


@pytest.mark.parametrize("source", ["left", "right"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_point_on_a_fence_seldom_takes_the_depth_behind(kind, source):
    wrong = []
    for seed in range(100, 116):
        left, right, clicks, disparity = fence(kind, seed, 15)
        if source == "right":
            left, right, clicks = right[:, ::-1], left[:, ::-1], clicks * (-1, 1) + (319, 0)
        found = match_points(RIG, left, right, clicks, source=source)
        wrong += list(abs(30 / found.xyz[:, 2] - disparity) > 3)
    assert np.mean(wrong) < 0.12


def test_real_points_are_right_and_their_uncertainty_covers_their_errors():
    left, right, truth = stereo_motorcycle()
    k = np.array([[995, 0, 370], [0, 995, 250], [0, 0, 1]])
    rig = StereoRig.from_matrices(k, None, k, None, np.eye(3), [-0.2, 0, 0], (741, 500))
    y, x = np.random.default_rng(0).choice(np.argwhere(np.isfinite(truth)), 600).T
    found = match_points(rig, left, right, np.column_stack([x, y]), disparity_range=(2, 80))
    kept, true = found.accepted, truth[y, x]
    errors = np.abs(x - found.right_points[:, 0] - true)[kept]
    xyz = np.column_stack([x - 370, y - 250, np.full(600, 995)]) * 0.2 / true[:, None]
    sigmas = np.linalg.norm(found.xyz - xyz, axis=1) / found.uncertainty
    stated = found.uncertainty * 199 / found.xyz[:, 2] ** 2  # In pixels of disparity.
    assert kept.mean() > 0.78
    assert (errors > 3).mean() < 0.03
    assert np.median(errors) < 0.14
    assert (sigmas[kept] < 3).mean() > 0.935
    assert np.median(stated[kept]) < 0.24


def test_an_end_on_an_outline_belongs_to_the_nearer_surface():
    rig, box = make_rig(), Shape((0.05, 0, 1.2), turn(), texture(5), 2.0, 0.25, "box")
    ends = pixels_of(rig, box.ends())[0]
    found = measure(rig, *render(rig, [wall(3), box]), [ends, [ends[0], (-9, 0)]])
    assert found.lengths[0] == pytest.approx(0.5, rel=0.01)
    assert 0.002 < found.uncertainty[0] < 0.006
    assert np.isnan(found.lengths[1])
    assert found.reasons[1].startswith("end: ")


def test_fish_on_a_wide_hazy_4k_rig():
    rig, (fish, reef) = underwater_rig(), underwater_scene(3)
    segments = [pixels_of(rig, each.ends())[0] for each in fish]
    found = measure(rig, *render(rig, [*fish, reef], visibility=4), segments)
    errors = np.abs(found.lengths / [2 * each.half_length for each in fish] - 1)[found.accepted]
    assert len(errors) == 6
    assert errors.max() < 0.006


def test_board_diagonals_on_a_raw_bumblebee(data):
    folder = data / "chessboard/bumblebee2"
    rig, lengths = StereoRig.load(folder / "stereo.yaml", units="mm"), []
    for path in sorted(folder.glob("left*.jpg")):
        left, right = (
            cv2.imread(str(folder / path.name.replace("left", s)), 0) for s in ("left", "right")
        )
        corners = cv2.findChessboardCornersSB(left, (4, 6))[1].reshape(-1, 2)
        lengths += list(measure(rig, left, right, corners[[[0, 23], [3, 20]]]).lengths)
    errors = np.abs(np.array(lengths) / np.hypot(0.09, 0.15) - 1)
    assert np.isfinite(errors).sum() == 22
    assert np.median(errors) < 0.0012
    assert errors.max() < 0.003


def test_the_range_bounds_the_search_and_viames_rules_apply():
    rig = make_rig()
    views = render(rig, [wall(2)])
    for options in (
        {"depth_range": (1, 3)},
        {"disparity_range": (15, 40)},
        {"rule": "viame"},
        {"rule": "dive"},
    ):
        assert match_points(rig, *views, [(240, 180)], **options).xyz[0, 2] == pytest.approx(
            2, 0.004
        )
    assert not match_points(rig, *views, [(240, 180)], depth_range=(0.4, 1)).accepted[0]


def test_bad_input_is_named():
    rig = make_rig()
    left, right = render(rig, [wall(2)])
    assert match_points(rig, left, right, []).xyz.shape == (0, 3)
    with pytest.raises(InputError, match="shape"):
        match_points(rig, left, right, [1, 2, 3])
    with pytest.raises(InputError, match="float32"):
        match_points(rig, left.astype(np.float32), right, [(1, 2)])
    with pytest.raises(SettingsError, match="not both"):
        match_points(rig, left, right, [(1, 2)], depth_range=(1, 2), disparity_range=(1, 2))
