"""The rig's motion and the carrying of maps, against their twins and known geometry."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stream_twins import blocks, doubled, generators, sides, surfaces, texture

from sav_ros.stereo.stream import motion
from sav_ros.stereo.stream.first_match import UNMATCHED
from sav_ros.stereo.stream.memory import Maps, Memory, carry, trace_blocks

TYPICAL = np.array([3, 3, 0.05, 0.05, 0.01, 0.005, 2e-5, 2e-5, 5e-4])


def before(numbers, x, y, d):
    shift_x, shift_y, slide_x, slide_y, roll, scale, tilt_x, tilt_y, forward = numbers
    w = 1 + scale + tilt_x * x + tilt_y * y + forward * d
    return (
        np.array([x - roll * y + shift_x + slide_x * d, y + roll * x + shift_y + slide_y * d, d])
        / w
    )


@given(generators, st.floats(250, 1200), st.integers(200, 401))
def test_a_rigid_motion_is_found_among_outliers_whatever_the_focal_length(rng, focal, count):
    now = rng.uniform((-320, -240, 2), (320, 240, 60), (count, 3))
    points = np.column_stack([now[:, :2], np.full(count, focal)]) / now[:, 2:]
    turn = cv2.Rodrigues(rng.normal(0, 5 / focal, 3))[0]
    points = points @ turn.T + rng.normal(0, (0.1, 0.1, focal / 1500))
    true = np.column_stack([points[:, :2], np.ones(count)]) * focal / points[:, 2:]
    seen = true + rng.normal(0, 0.3, true.shape)
    seen[: count // 4] += rng.normal(10, 15, (count // 4, 3))
    found, tolerances = np.zeros(9), np.geomspace(32, 1, 6)
    motion.fit(np.hstack([now, seen]).astype(np.float32), tolerances, found)
    across, down, depth = np.abs(before(found, *now.T) - true.T).mean(1)
    assert max(across, down) < 0.25
    assert depth < 0.05


@given(generators, st.integers(9, 20), st.integers(9, 20))
def test_samples_are_textured_matched_points(rng, height, width):
    old = rng.integers(40, 120, (height, width), np.uint8)
    grey, flow = np.roll(old, -1, 1) * 2 + 1, np.full((height, width, 2), (1, 0), np.float32)
    matched, old_matched = surfaces(rng, 2, 2 * height, 2 * width)
    matched[matched > 30] = UNMATCHED
    samples, gain = motion.sample(flow, grey, old, matched, old_matched)
    slopes = sum(np.abs(2 * each) for each in np.gradient(grey.astype(float)))
    y, x = np.nonzero(np.pad(((slopes >= 3) & (matched[::2, ::2] > 0))[1:-1, 1:-1], 1))
    across, down = 4 * x - 2 * (width - 1), 4 * y - 2 * (height - 1)
    expected = across, down, matched[2 * y, 2 * x], across + 4, down, old_matched[2 * y, 2 * x + 2]
    assert np.array_equal(samples, np.column_stack(expected))
    assert gain == 2


@settings(max_examples=15)
@given(generators, sides, sides)
def test_aligned_patches_correct_a_rough_flow(rng, height, width):
    numbers = rng.normal(0, 1, 9) * TYPICAL
    y, x = np.indices((height, width)) * 2.0 - np.array([height - 1, width - 1])[:, None, None]
    u, v, d = before(numbers, x, y, np.full(x.shape, 30))
    old = cv2.normalize(
        cv2.GaussianBlur(texture(rng, height, width), (0, 0), 1.5), None, 0, 255, cv2.NORM_MINMAX
    )
    places = np.float32([u - x.min(), v - y.min()]) / 2
    now, spots = cv2.remap(old, *places, cv2.INTER_CUBIC), np.s_[::10, ::10]
    true = np.array([x[spots] + 1, y[spots] + 1, 0 * x[spots] + 30]).reshape(3, -1)
    samples = np.vstack([true, before(numbers, *true) + np.array([[1.2], [-0.8], [0]])]).T.astype(
        np.float32, order="C"
    )
    found = motion.estimate(samples, now, old, d.astype(np.float32))
    assert np.abs(before(found, *true) - before(numbers, *true)).mean() < 0.05


def blank_trace(height, width):
    return Memory(height, width).trace


@settings(max_examples=15)
@given(generators, sides, sides)
def test_a_slope_is_carried_through_the_motion_and_a_passer_by_through_the_flow(rng, height, width):
    numbers = (rng.normal(0, 1, 9) * TYPICAL).astype(np.float32)
    y, x = np.indices((height, width)) - np.array([height - 1, width - 1])[:, None, None] / 2
    old = (30 + 0.05 * x + 0.1 * y).astype(np.float32)
    true = old
    for _ in range(20):
        u, v, d = before(numbers, x, y, true)
        true = true + (30 + 0.05 * u + 0.1 * v) - d
    old_grey = cv2.GaussianBlur(texture(rng, height, width), (0, 0), 1.5)
    grey = cv2.remap(old_grey, *np.float32([u - x.min(), v - y.min()]), cv2.INTER_LINEAR)
    old_grey[48:64, 64:80] = grey[48:64, 48:64] = rng.integers(256, size=(16, 16))
    flow = np.full((height // 4, width // 4, 2), (4, 0), np.float32)
    flow[:12], flow[16:], flow[:, :12], flow[:, 16:] = 1000, 1000, 1000, 1000
    trace, out = blank_trace(height, width), Maps.blank(height, width)
    held = Maps.blank(height, width)._replace(disparity=old)
    trace_blocks(numbers, flow, old[::4, ::4].copy(), grey, old_grey, grey, grey, held, trace)
    rows, columns = np.mgrid[48:64:4, 64:80:4]
    assert np.array_equal(trace.source[12:16, 12:16], rows * width + columns)
    assert not trace.change[12:16, 12:16].any()
    context = np.empty((height // 2, width // 2, 1), np.uint32)
    carry(numbers, trace, 0 * trace.change, held, out, context, 0)
    assert np.abs(out.disparity - true)[80:-24, 24:-24].mean() < 0.02
    assert np.median(trace.excess) < 8


@settings(max_examples=10)
@given(generators, sides, st.integers(0, 9))
def test_a_block_is_told_what_changed_at_its_match(rng, width, shift):
    left, right, old_right = rng.integers(20, size=(3, 32, width), dtype=np.uint8)
    trace, held = blank_trace(32, width), Maps.blank(32, width)
    held.confidence[:] = rng.choice([30, 250], left.shape)
    flow, guess = np.zeros((8, width // 4, 2), np.float32), np.full((8, width // 4), 4.0 * shift)
    greys = left, left, right, old_right
    trace_blocks(np.zeros(9, np.float32), flow, guess.astype(np.float32), *greys, held, trace)
    change = 8 * blocks(cv2.absdiff(right, old_right), 4).mean(0)
    assert np.abs(trace.right_excess[:, shift:] - change[:, : width // 4 - shift]).max() <= 1
    assert np.array_equal(trace.doubted > 0, held.confidence[2::4, 2::4] == 30)


@settings(max_examples=10)
@given(generators, sides)
def test_blocks_are_moved_whole_and_only_motion_raises_their_ceiling(rng, width):
    trace, out = blank_trace(32, width), Maps.blank(32, width)
    rows, columns = (rng.integers(n - 3, size=trace.source.shape) for n in (32, width))
    trace.source[:], trace.speed[:] = rows * width + columns, rng.choice([0, 0.1, 3], rows.shape)
    trace.offset[:], trace.change[:] = (
        rng.normal(0, 0.1, rows.shape),
        rng.integers(99, size=rows.shape),
    )
    held = Maps(
        surfaces(rng, 32, width),
        *(rng.integers(256, size=m.shape, dtype=np.uint8) for m in out[1:]),
    )
    lost, context = (
        rng.choice(np.uint8([0, 0, 255]), rows.shape),
        np.empty((16, width // 2, 4), np.uint8),
    )
    carry(np.zeros(9, np.float32), trace, lost, held, out, context.view(np.uint32), 200)
    source = doubled(trace.source, 4) + np.arange(32)[:, None] % 4 * width + np.arange(width) % 4
    assert out.disparity == pytest.approx(held.disparity.take(source) + doubled(trace.offset, 4))
    rise = doubled(np.maximum(11 * (trace.speed > 1), lost), 4)
    assert np.array_equal(out.ceiling, (held.ceiling.take(source) + rise).clip(0, 255))
    trust = blocks(held.confidence.take(source), 4)[[5, 6, 9, 10]] * (lost == 0)
    assert np.array_equal(blocks(context[..., 0]), trust)
    assert np.array_equal(context[..., 1], doubled(np.maximum(trace.change, lost)))
    assert np.array_equal(context[..., 2], doubled((32 * trace.speed).astype(int)))
    features = held.features[(rows[::2, ::2] + 3) // 8, (columns[::2, ::2] + 3) // 8]
    dropped = (lost > 0) | (held.confidence[rows + 2, columns + 2] < 200) & (trace.speed > 1)
    assert np.array_equal(out.features, np.where(dropped[::2, ::2, None], 128, features))
