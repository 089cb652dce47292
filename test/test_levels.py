import numpy as np
import pytest
from cameras import wall
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sav_ros.levels import Levels

SCENE = wall()[0][..., 1].astype(np.uint16)


def glinting(image, rows, value=65535):
    image = image.copy()
    image[:rows] = value
    return image


@pytest.mark.parametrize("factor", [1, 4, 16, 257])
def test_a_sensors_bits_give_its_8_bit_picture_with_or_without_a_glint(factor):
    assert np.array_equal(Levels()(SCENE * factor)[0], SCENE)
    assert np.array_equal(Levels()(glinting(SCENE * factor, 40))[0][40:], SCENE[40:])


@settings(max_examples=20)
@given(st.integers(0, 50_000), st.integers(1, 16), st.integers(0, 8))
def test_an_offset_and_a_hot_patch_leave_the_contrast(offset, factor, rows):
    hot = 60_000 + SCENE[:rows] * 8
    found = Levels()(glinting(offset + SCENE * factor, rows, hot))[0][8:]
    assert np.ptp(np.percentile(found, [5, 95])) >= 60  # the curve keeps 64 levels of its sample
    assert np.corrcoef(found.ravel(), SCENE[8:].ravel())[0, 1] > 0.97


def test_brightness_is_steady_under_glints_and_follows_a_drift():
    levels, means = Levels(), []
    for n in range(150):
        found = levels(glinting(22_000 + 4 * n + 2 * SCENE, n % 2 * 6))[0][6:]
        means.append(found.mean())
    assert np.abs(np.diff(means)).max() < 6
    assert found.std() > 0.4 * SCENE.std()


def test_a_sudden_new_range_is_followed_at_once():
    levels = Levels()
    levels(SCENE * 4)
    assert levels(30_000 + SCENE * 4)[0].std() > 0.4 * SCENE.std()


def test_the_noise_of_a_covered_lens_is_not_raised_to_full_contrast():
    dark = np.random.default_rng(0).normal(4000, 100, SCENE.shape).astype(np.uint16)
    assert Levels()(dark)[0].std() < 10


@settings(max_examples=40)
@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_any_image_keeps_its_order(image):
    (found,) = Levels()(image)
    assert (found.dtype, found.shape) == (np.uint8, image.shape)
    assert (np.diff(found.ravel()[image.ravel().argsort()].astype(int)) >= 0).all()
