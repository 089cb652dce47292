import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rendered_rigs import (
    Shape,
    make_rig,
    pixels_of,
    render,
    texture,
    turn,
    underwater_rig,
    underwater_scene,
    wall,
)  # fmt: skip

from sav_ros import InputError, SettingsError, StereoRig, match_points, measure
from sav_ros.matching.points import triangulate_points

RIGS = {
    "rectified": make_rig(),
    "pinhole": make_rig(toe_in=6, distortion=(-0.2, 0.05, 0.001, -0.002)),
    "rational": make_rig(
        toe_in=3, distortion=(0.3, 0.02, 0, 0, 0, 0.5, 0.05, 0), model="rational_polynomial"
    ),
    "fisheye": make_rig(toe_in=3, distortion=(0.03, -0.01, 0, 0), model="equidistant", fov=110),
}  # fmt: skip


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
    assert np.abs([found.left_points - left, found.right_points - right]).max() < 0.2
    assert (np.linalg.norm(found.xyz - true, axis=1) < 3 * found.uncertainty).all()


@given(st.sampled_from(list(RIGS)), st.floats(-0.3, 0.3), st.floats(-0.3, 0.3), st.floats(0.5, 30))
def test_triangulation_inverts_projection(name, x, y, z):
    true = np.array([[x * z, y * z, z]])
    found = triangulate_points(RIGS[name], *pixels_of(RIGS[name], true))
    assert found.xyz == pytest.approx(true, abs=1e-3 * z)


def test_two_pixels_that_are_not_one_point_are_refused():
    found = triangulate_points(make_rig(), [[200, 100], [200, 100]], [[180, 160], [220, 100]])
    assert "not one point" in found.reasons[0]
    assert "in front" in found.reasons[1]
    assert np.isnan(found.xyz).all()


def test_flat_repeated_hidden_and_unseen_points_are_refused():
    rig = make_rig()
    stripes = np.tile(128 + 80 * np.sin(np.arange(1024, dtype=np.float32) * 0.4), (1024, 1))
    box = Shape((0.2, 0, 0.8), turn(), texture(5), 2.0, 0.2, "box")
    for shapes, point in (
        ([wall(2, picture=np.full((64, 64), 120, np.float32))], (240, 180)),
        ([wall(2, picture=stripes)], (340, 180)),
        ([wall(4), box], (218, 180)),
        ([wall(1)], (15, 180)),
        ([wall(1)], (-40, 180)),
    ):
        found = match_points(rig, *render(rig, shapes), [point])
        assert found.reasons[0], point
        assert np.isnan(found.xyz).all()


def test_an_end_on_an_outline_belongs_to_the_nearer_surface():
    rig, box = make_rig(), Shape((0.05, 0, 1.2), turn(), texture(5), 2.0, 0.25, "box")
    ends = pixels_of(rig, box.ends())[0]
    found = measure(rig, *render(rig, [wall(3), box]), [ends, [ends[0], (-9, 0)]])
    assert found.lengths[0] == pytest.approx(0.5, rel=0.01)
    assert 0 < found.uncertainty[0] < 0.02
    assert np.isnan(found.lengths[1])
    assert found.reasons[1].startswith("end: ")


def test_fish_on_a_wide_hazy_4k_rig():
    rig, (fish, reef) = underwater_rig(), underwater_scene(3)
    segments = [pixels_of(rig, each.ends())[0] for each in fish]
    found = measure(rig, *render(rig, [*fish, reef], visibility=4), segments)
    errors = np.abs(found.lengths / [2 * each.half_length for each in fish] - 1)[found.accepted]
    assert len(errors) >= 5
    assert errors.max() < 0.01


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
    assert np.isfinite(errors).mean() >= 0.75
    assert np.nanmedian(errors) < 0.005
    assert np.nanmax(errors) < 0.02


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
            2, 0.02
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
