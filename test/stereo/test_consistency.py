import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sav_ros.stereo.consistency import TRUSTED, in_sight, left_right_confidence


def texture(seed, shape=(60, 120)):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def trusted(left, right, disparity):
    disparity = np.broadcast_to(disparity, left.shape[:2]).astype(np.float32)
    return left_right_confidence(left, right, disparity) >= TRUSTED


@pytest.mark.parametrize("shift", [7, -7])
def test_only_the_true_disparity_is_trusted_whatever_the_exposure(shift):
    left = texture(0)
    right = np.roll(left, -shift, axis=1) // 2 + 20
    assert trusted(left, right, shift)[:, 12:-12].all()
    assert not trusted(left, right, shift)[:, np.s_[:7] if shift > 0 else np.s_[-7:]].any()
    assert trusted(left, right, shift + 3).mean() < 0.001


def test_background_hidden_by_a_nearer_surface_is_not_trusted():
    # The pattern repeats, so the hidden pixels look matched: only geometry gives them away.
    image = np.tile(texture(0, (60, 10)), 12)
    disparity = np.zeros(image.shape)
    disparity[:, 60:90] = 10
    assert np.flatnonzero(~trusted(image, image, disparity)[30]).tolist() == list(range(50, 60))


def test_a_small_chance_likeness_is_not_trusted():
    left, right = texture(0), texture(1)
    right[5:17, 5:17], right[25:55, 60:90] = left[5:17, 5:17], left[25:55, 60:90]
    found = trusted(left, right, 0)
    assert not found[:20, :20].any()
    assert found[30:50, 65:85].all()


def test_surfaces_that_cannot_fix_a_disparity_are_not_trusted():
    walls = [138 + texture(seed) // 32 for seed in (0, 1)]
    stripes = np.repeat(texture(2, (60, 1)), 120, axis=1)
    shading = np.tile(np.arange(0, 240, 2, np.uint8), (60, 1))
    for left, right in (walls, (stripes, stripes), (shading, shading)):
        assert trusted(left, right, 5).mean() < 0.001


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(width=32)))
def test_any_disparity_gives_a_confidence_from_0_to_1(disparity):
    image = texture(0, (*disparity.shape, 3))
    confidence = left_right_confidence(image, image, disparity)
    assert (confidence.dtype, confidence.shape) == (np.float32, disparity.shape)
    assert ((confidence >= 0) & (confidence <= 1)).all()
    assert not confidence[~np.isfinite(disparity)].any()


@given(
    arrays(
        np.float32,
        array_shapes(min_dims=2, max_dims=2, max_side=19),
        elements=st.floats(-6, 12, width=32) | st.just(np.nan),
    )
)
def test_in_sight_equals_its_numpy_twin(disparity):
    target = np.arange(disparity.shape[1], dtype=np.float32) - disparity
    inside = (target >= -0.5) & (target < disparity.shape[1] - 0.5)
    together = np.rint(target)[:, :, None] == np.rint(target)[:, None, :]
    nearest = np.where(together & inside[:, None], disparity[:, None], -np.inf).max(axis=2)
    assert np.array_equal(in_sight(disparity), inside & (nearest - disparity <= 1))
