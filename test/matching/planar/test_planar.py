import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from posters import SIZE, photograph, poster, turn, view_matrix

from sav_ros import InputError, register_planar
from sav_ros.images import read_images, to_grey
from sav_ros.matching.planar import RegistrationError
from sav_ros.matching.planar.homography import consensus, polished, standard_error
from sav_ros.matching.planar.overlay import overlay
from sav_ros.matching.warping import corners, grid, inside, mapped, resized, warped

PICTURE, CLUTTER = poster(1), poster(2, SIZE)


def view(rotation, distance=0.9):
    matrix = view_matrix(PICTURE, 0.5, rotation, [0.02, -0.01, distance])
    return photograph(PICTURE, matrix, CLUTTER), matrix


def error(found, truth, shape=PICTURE.shape):
    points = grid(shape, 10)
    return np.linalg.norm(mapped(found.homography, points) - mapped(truth, points), axis=1).mean()


@settings(max_examples=8)
@given(st.integers(-40, 40), st.integers(-40, 40), st.integers(-180, 180), st.floats(0.7, 1.6))
def test_recovers_any_ordinary_view(x, y, z, distance):
    moving, truth = view(turn(x, y) @ turn(z=z), distance)
    found = register_planar(PICTURE, moving)
    assert error(found, truth) < 0.15
    assert found.corners == pytest.approx(mapped(truth, corners(PICTURE.shape)), abs=0.6)
    assert np.abs(mapped(truth, found.fixed_points) - found.moving_points).mean() < 0.2
    assert 0 < found.error_px < 0.2


def test_recovers_an_extreme_angle():
    moving, truth = view(turn(y=78) @ turn(z=30), 0.6)
    assert error(register_planar(PICTURE, moving), truth) < 0.5


def test_grey_against_colour_dim_and_partly_hidden():
    moving, truth = view(turn(20, 10))
    moving[:, :270] = CLUTTER[:, :270]
    assert error(register_planar(PICTURE, to_grey(moving) // 6), truth) < 0.4


def test_sizes_may_differ_greatly_either_way():
    moving, truth = view(turn(z=90), 1.8)
    large, enlarge = resized(PICTURE, 6, cv2.INTER_CUBIC)
    found = register_planar(large, moving)
    assert error(found, truth @ np.linalg.inv(enlarge), large.shape) < 0.2
    back = register_planar(moving, PICTURE).homography @ truth
    points = grid(PICTURE.shape, 10)
    assert mapped(back, points) == pytest.approx(points, abs=0.6)


def test_the_error_estimate_grows_when_the_sheet_is_bent():
    moving, _ = view(turn())
    y, x = np.indices(moving.shape[:2], np.float32)
    bent = cv2.remap(moving, x + 1.5 * np.sin(y / 40), y, cv2.INTER_LINEAR)
    assert register_planar(PICTURE, bent).error_px > 5 * register_planar(PICTURE, moving).error_px


@pytest.mark.parametrize(
    "moving",
    [
        poster(3),
        np.full((200, 200), 90, np.uint8),
        np.random.default_rng(0).integers(256, size=(64, 900), dtype=np.uint8),
    ],
    ids=["another picture", "blank", "noise"],
)
def test_refuses_unrelated_images(moving):
    with pytest.raises(RegistrationError, match="no plane in common"):
        register_planar(PICTURE, moving)


def test_a_shared_logo_does_not_make_pictures_related():
    other = poster(3)
    other[:70, :90] = PICTURE[:70, :90]
    with pytest.raises(RegistrationError):
        register_planar(PICTURE, other)


@pytest.mark.parametrize(
    ("moving", "cause"), [(PICTURE[:20], "400 x 20"), (PICTURE / 255, "float64"), (None, "None")]
)
def test_names_bad_input(moving, cause):
    with pytest.raises(InputError, match=f"moving.*{cause}"):
        register_planar(PICTURE, moving)


def test_overlay_is_grey_where_the_views_agree():
    moving, _ = view(turn(10, 25, 40))
    shown = overlay(PICTURE, moving // 2, register_planar(PICTURE, moving)).astype(int)
    assert shown.shape == PICTURE.shape
    assert np.abs(shown[..., 0] - shown[..., 1]).mean() < 8


def test_a_mirror_image_is_no_view_of_a_plane():
    points = np.random.default_rng(0).uniform(0, 400, (50, 2))
    assert consensus(points, points * (1, 2), 1) is not None
    assert consensus(points, points * (-1, 2), 1) is None


def test_the_standard_error_matches_the_real_one():
    rng, truth = np.random.default_rng(0), view_matrix(PICTURE, 0.5, turn(30, 20), [0, 0, 1])
    points, real, stated = grid(PICTURE.shape, 15), [], []
    for _ in range(20):
        target = mapped(truth, points) + rng.normal(0, 0.5, points.shape)
        fit = polished(truth, points, target)
        real.append(np.linalg.norm(mapped(fit, points) - mapped(truth, points), axis=1).mean())
        stated.append(standard_error(fit, points, target, points))
    assert 0.8 < np.mean(stated) / np.mean(real) < 1.8


def test_warping_does_not_alias():
    stripes = np.tile(np.array([0, 0, 255, 255], np.uint8), (64, 64))
    squeezed = warped(stripes, np.diag([0.2, 1, 1]), (50, 64), np.array([128, 32]))
    assert np.ptp(squeezed[:, 3:-3]) < 8


def test_real_graffiti_at_60_degrees(data):
    folder = data / "planar" / "v_graffiti"
    fixed, moving = read_images(folder / "1.png", folder / "6.png")
    points = grid(fixed.shape, 10)
    target = mapped(np.loadtxt(folder / "H_1_6"), points)
    miss = np.linalg.norm(
        mapped(register_planar(fixed, moving).homography, points) - target, axis=1
    )
    assert miss[inside(target, moving.shape)].mean() < 0.6
