"""The compiled lens and triangulation, beside OpenCV and SciPy."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rendered_rigs import RIGS, pixels_of
from scipy.optimize import least_squares

from sav_ros import InputError
from sav_ros.geometry.camera import Camera
from sav_ros.geometry.triangulation import epipolar_curve, solve_in_place, triangulate

SEEDS, NAMES = st.integers(0, 10**6), st.sampled_from(list(RIGS))


def points_in_view(rng, count):
    return rng.uniform((-0.3, -0.3, 1), (0.3, 0.3, 1), (count, 3)) * rng.uniform(0.7, 6, (count, 1))


@given(SEEDS, st.integers(1, 19), st.booleans())
def test_the_lens_is_opencvs(seed, count, fisheye):
    rng = np.random.default_rng(seed)
    k = np.array([[410.0, 0, 322], [0, 395, 237], [0, 0, 1]])
    terms = rng.uniform(-0.02, 0.02, 4 if fisheye else 12)
    camera = Camera.of(k, terms, "equidistant" if fisheye else "rational_polynomial")
    points = points_in_view(rng, count) * (2, 2, 1)
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    expected = project(points[:, None], np.zeros(3), np.zeros(3), k, terms)[0][:, 0]
    assert camera.project(points) == pytest.approx(expected, abs=1e-8)
    units = points / np.linalg.norm(points, axis=1, keepdims=True)
    assert camera.rays(expected) == pytest.approx(units, abs=1e-8)


def test_a_lens_gives_nan_where_it_does_not_reach():
    camera = Camera.of([[400, 0, 320], [0, 400, 240], [0, 0, 1]], [-0.3, 0, 0, 0, 0])
    assert np.isnan(camera.project([[0, 0, -1], [2, 0, 1], [np.nan, 0, 1]])).all()
    assert np.isnan(camera.rays([[900, 240], [np.nan, 0]])).all()


@given(NAMES, SEEDS, st.integers(1, 5))
def test_triangulation_has_the_least_reprojection_error(name, seed, count):
    rig, rng = RIGS[name], np.random.default_rng(seed)
    true = points_in_view(rng, count)
    pixels = np.hstack(pixels_of(rig, true)) + rng.normal(0, 0.3, (count, 4))
    found = triangulate(rig, pixels[:, :2], pixels[:, 2:])
    for row, seen in enumerate(pixels):
        fit = least_squares(
            lambda xyz, seen: np.hstack(pixels_of(rig, xyz[None]))[0] - seen, true[row], args=[seen]
        )
        assert found.xyz[row] == pytest.approx(fit.x, abs=1e-4)
        assert found.reprojection[row] == pytest.approx(np.sqrt(fit.cost), abs=1e-5)
        assert found.jacobian[row] == pytest.approx(np.linalg.pinv(fit.jac), abs=1e-3)


@given(SEEDS, st.integers(1, 7), st.integers(1, 5))
def test_solve_in_place(seed, size, count):
    rng = np.random.default_rng(seed)
    rows, sides = rng.normal(size=(size + 3, size)), rng.normal(size=(size, count))
    expected = np.linalg.solve(rows.T @ rows, sides)
    solve_in_place(rows.T @ rows, sides)
    assert sides == pytest.approx(expected)


@given(NAMES, SEEDS, st.sampled_from(["left", "right"]))
def test_a_match_lies_on_its_epipolar_curve(name, seed, source):
    pixels = pixels_of(RIGS[name], points_in_view(np.random.default_rng(seed), 1))
    own, (other,) = pixels if source == "left" else pixels[::-1]
    curve = epipolar_curve(RIGS[name], own[0], source)
    assert ((curve >= -0.5) & (curve <= (479.5, 359.5))).all()
    assert (curve[0, 0] > curve[-1, 0]) == (source == "left")
    assert np.interp(other[0], *curve[curve[:, 0].argsort()].T) == pytest.approx(other[1], abs=0.01)


def test_a_curve_that_misses_the_image_is_empty():
    assert epipolar_curve(RIGS["rectified"], (-30, 100)).shape == (0, 2)
    with pytest.raises(InputError, match="one"):
        epipolar_curve(RIGS["rectified"], [(1, 2), (3, 4)])
