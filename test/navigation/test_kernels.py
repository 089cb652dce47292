"""Each kernel against a plain twin."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from sav_ros.navigation import sight
from sav_ros.navigation.cells import nearest_in_blocks
from sav_ros.navigation.scan import lower_ranges

SEEDS, SIDES = st.integers(0, 999), st.integers(1, 23)


@given(SEEDS, SIDES, SIDES, st.integers(1, 5))
def test_nearest_in_blocks(seed, height, width, block):
    rng = np.random.default_rng(seed)
    disparity = rng.uniform(-0.3, 1.6, (height, width)).astype(np.float32)
    valid = rng.random((height, width)) < 0.85
    known = np.where(valid, disparity.clip(0.25), np.nan)
    around = sliding_window_view(np.pad(known, 1, constant_values=np.nan), (3, 3))
    known[(np.abs(around - known[..., None, None]) < 0.75).sum(axis=(2, 3)) < 5] = np.nan

    found = nearest_in_blocks(disparity, valid, block)
    assert found.shape == (3, -(-height // block), -(-width // block))
    for row, column in np.ndindex(found.shape[1:]):
        x, y, nearest = found[:, row, column]
        part = known[row * block :, column * block :][:block, :block]
        assert np.array_equal(nearest, np.fmax.reduce(part, axis=None), equal_nan=True)
        assert (x // block, y // block) == (column, row)
        assert np.isnan(nearest) or known[int(y), int(x)] == nearest


@given(SEEDS, st.integers(8, 61), st.integers(0, 30), st.integers(-3, 2), st.integers(3, 12))
def test_near_shifts(seed, width, shift, low, high):
    rng = np.random.default_rng(seed)
    scene = (
        rng.normal(0, 20, (2, width + shift, 16)) * (np.arange(width + shift) % 29 < 18)[:, None]
    )
    views = [scene[:, at : at + width] + rng.normal(0, 2, (2, width, 16)) for at in (0, shift)]
    left, right = (sliding_window_view(v, 8, axis=1).reshape(2, -1, 128) for v in views)
    norms = [np.linalg.norm(each, axis=2, keepdims=True) for each in (left, right)]
    textured = [norm > 4 * 128**0.5 for norm in norms]
    scores = (left / norms[0] * textured[0]) @ (right / norms[1] * textured[1]).transpose(0, 2, 1)
    shifts = np.subtract.outer(*[np.arange(width - 7)] * 2)
    far, near = scores * ((shifts >= low) & (shifts < high)), scores * (shifts >= high)
    at = near.argmax(axis=2)
    rival = np.maximum(far.max(axis=2), np.take_along_axis(far.max(axis=1), at, axis=1))
    sure = near.max(axis=2) >= np.maximum(rival + 0.15, 0.85)
    wanted = (sure * (np.arange(width - 7) - at))[:, ::4]

    found = sight.near_shifts(*(np.float32(v.reshape(2, -1)) for v in views), low, high)
    assert np.array_equal(found, wanted)


@given(SEEDS, SIDES, st.integers(0, 40))
def test_lower_ranges(seed, beams, marks):
    rng = np.random.default_rng(seed)
    ranges = rng.choice(np.float32([np.nan, np.inf]), beams)
    bearings = np.float32(rng.uniform(-3, beams + 3, marks))
    distances, depths = np.float32(rng.uniform(0.2, 4, (2, marks)))
    spread = np.maximum(depths / distances, 1)
    covers = (np.abs(np.arange(beams)[:, None] - bearings) <= spread) & (distances < 3)
    wanted = np.fmin.reduce(np.column_stack([ranges, np.where(covers, distances, np.nan)]), axis=1)
    lower_ranges(ranges, bearings, distances, depths, 3.0)
    assert np.array_equal(ranges, wanted, equal_nan=True)
