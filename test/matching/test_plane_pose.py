import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from posters import (
    K,
    degrees_between,
    photograph,
    poster,
    stereo_photographs,
    stereo_rig,
    turn,
    view_matrix,
)

from sav_ros import CalibrationError
from sav_ros.matching.planar import RegistrationError
from sav_ros.matching.plane_pose import locate_plane
from sav_ros.matching.warping import corners, mapped

PICTURE, RIG = poster(1), stereo_rig()
ROTATION, POSITION = turn(15, -30, 10), np.array([0.1, -0.05, 1.3])
OUTLINE = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * (0.25, 0.1875, 0)


def assert_pose(found, rotation, position):
    assert np.linalg.norm(found.position - position) < 0.002 * np.linalg.norm(position)
    assert degrees_between(found.rotation, rotation) < 0.6
    assert found.size == pytest.approx((0.5, 0.375), rel=0.005)
    assert found.corners_xyz == pytest.approx(OUTLINE @ rotation.T + position, abs=0.006)


@pytest.fixture(scope="module")
def views():
    return stereo_photographs(RIG, PICTURE, 0.5, ROTATION, POSITION)


@settings(max_examples=6)
@given(st.integers(-35, 35), st.integers(-35, 35), st.integers(-180, 180), st.floats(0.7, 2.2))
def test_recovers_the_pose(x, y, z, distance):
    rotation, position = turn(x, y) @ turn(z=z), np.array([0.05, 0.03, 1]) * distance
    found = locate_plane(RIG, *stereo_photographs(RIG, PICTURE, 0.5, rotation, position), PICTURE)
    assert_pose(found, rotation, position)
    assert found.corners == pytest.approx(mapped(found.homography, corners(PICTURE.shape)), abs=0.5)
    assert 0 < found.range_error < 0.002
    assert 0 < found.angle_error_deg < 0.6


@pytest.mark.parametrize(
    "rig",
    [
        stereo_rig(k_right=K + np.array([[0, 0, 70], [0, 0, 0], [0, 0, 0]])),
        stereo_rig(rotation=turn(2, 4, -3), distortion=[-0.2, 0.05, 0, 0, 0]),
    ],
    ids=["cx differs", "raw and turned"],
)
def test_answers_in_the_rigs_own_left_camera(rig):
    found = locate_plane(rig, *stereo_photographs(rig, PICTURE, 0.5, ROTATION, POSITION), PICTURE)
    assert_pose(found, ROTATION, POSITION)
    assert found.corners == pytest.approx(
        rig.left.project(OUTLINE @ ROTATION.T + POSITION), abs=0.5
    )


def test_a_stretched_reference_does_not_tilt_the_pose(views):
    assert_pose(locate_plane(RIG, *views, cv2.resize(PICTURE, (400, 330))), ROTATION, POSITION)


def test_refuses_an_oblique_reference(views):
    sheared = cv2.warpAffine(PICTURE, np.array([[1, 0.35, -50], [0, 1, 0]]), (400, 300))
    with pytest.raises(RegistrationError, match="face-on"):
        locate_plane(RIG, *views, sheared)


def test_refuses_what_stereo_cannot_place(views):
    left, right = views
    for pair in ((left, poster(7, (640, 480))), (right, left)):
        with pytest.raises(RegistrationError, match="one clear match in the right"):
            locate_plane(RIG, *pair, PICTURE)
    with pytest.raises(RegistrationError, match="too far"):
        locate_plane(RIG, left, left, PICTURE)


def test_two_copies_on_one_row_give_no_distance():
    left, right = stereo_photographs(RIG, PICTURE, 0.4, turn(), np.array([0.3, 0, 1.3]))
    right = photograph(PICTURE, view_matrix(PICTURE, 0.4, turn(), [-0.3, 0, 1.3]), right)
    with pytest.raises(RegistrationError, match="repeated"):
        locate_plane(RIG, left, right, PICTURE)


def test_names_a_wrong_size(views):
    with pytest.raises(CalibrationError, match="640 x 400"):
        locate_plane(RIG, views[0], views[1][:400], PICTURE)
