"""The views, semi-global matching and the surroundings, against their twins."""

import cv2
import numpy as np
import pytest
import stream_twins as twins
from hypothesis import given, settings
from hypothesis import strategies as st
from stream_twins import blocks, generators, shifted, sides, surfaces, texture

from sav_ros.images import to_grey, to_rgba
from sav_ros.stereo.holes import fill_rows
from sav_ros.stereo.stream import first_match, planes, repeats, surroundings
from sav_ros.stereo.stream.layout import FAR, NEAR, SURROUNDINGS, WINNER
from sav_ros.stereo.stream.sgm import REJECTED, SemiGlobalMatch
from sav_ros.stereo.stream.view import View, halve_words

WINDOW = [(y, x) for y in range(-2, 3) for x in range(-3, 4) if (y or x) and abs(y) + abs(x) < 5]
WINDOW += [(0, -4), (0, 4)]


def halved(image):
    return (blocks(image.astype(int)).sum(0) + 2) // 4


@settings(max_examples=10)
@given(generators, sides, sides, st.sampled_from([(), (3,)]))
def test_a_view(rng, height, width, channels):
    image = texture(rng, height, width, *channels)
    view, grey = View.of(image), to_grey(image)
    assert np.abs(view.grey.astype(int) - grey).max() <= 1
    assert np.array_equal(view.half, halved(view.grey))
    assert np.array_equal(view.quarter, halved(view.half))
    assert np.array_equal(view.colour, halved(to_rgba(image)))
    level = cv2.blur(halved(view.quarter).astype(np.float32), (3, 3)).round() + 8
    level = cv2.resize(level, (width, height))
    assert (np.abs(view.detail - 128.0 * view.grey / level) < 0.5 + view.detail / level).all()
    assert np.array_equal(view.quarter_detail, halved(halved(view.detail)))
    brighter = [shifted(view.half, *offset) > view.half for offset in WINDOW]
    assert np.array_equal(
        view.census, sum(b.astype(np.int64) << 31 - i for i, b in enumerate(brighter))
    )
    change = shifted(view.half, 0, 1).astype(int) - shifted(view.half, 0, -1)
    assert np.array_equal(view.slope, 128 + change.clip(-31, 31))


@given(generators, st.integers(1, 9), st.integers(16, 45))
def test_words_are_halved_byte_by_byte(rng, height, width):
    fine = rng.integers(256, size=(2 * height, 2 * width, 4), dtype=np.uint8)
    out = np.empty((height, width, 4), np.uint8)
    halve_words(fine.view(np.uint32), out.view(np.uint32))
    assert np.array_equal(out, halved(fine))


@settings(max_examples=8)
@given(generators, sides, st.integers(-9, 9), st.sampled_from([1, 23, 64, 65, 131]))
def test_semi_global_matching(rng, width, first, count):
    picture = texture(rng, 128, width + 21)
    left, right = View.of(picture[:, :width].copy()), View.of(picture[:, 21:].copy())
    match = SemiGlobalMatch(128, width, first, count)
    for job in match.begin(left, right):
        job()
    match.finish(0, 22)
    match.finish(22, 64)
    costs, sums = twins.semi_global(left, right, first, count)
    index, excess = sums.argmin(2), sums - sums.min(2, keepdims=True)
    y, x = np.indices(index.shape)
    lower, upper = (excess[y, x, (index + side).clip(0, count - 1)] for side in (-1, 1))
    fraction = (lower - upper) / np.maximum(lower + upper, 1) * (index > 0) * (index < count - 1)
    assert match.winner == pytest.approx(2 * (first + index) + fraction, abs=1e-4)
    padded = np.pad(sums, ((0, 0), (0, 0), (0, -count % 64)), constant_values=255)
    apart = np.abs(np.arange(padded.shape[2]) - index[..., None]) > 1
    margin = np.where(apart, padded - sums.min(2, keepdims=True), 255).min(2)
    texture_clue = 8 * np.abs(left.slope.astype(int) - 128)
    assert np.array_equal(
        match.quality[..., 1:], np.dstack([margin, 4 * costs[y, x, index], texture_clue])
    )
    bidders = (x - index)[..., None] + np.arange(count)
    bids = sums[y[..., None], bidders.clip(0, x.max()), np.arange(count)]
    holder = np.where((bidders >= 0) & (bidders <= x.max()), bids, 256).argmin(2)
    there = x - first - index
    kept = (np.abs(holder - index) <= 1) & (there >= 0) & (there <= x.max()) & (margin >= 10)
    assert np.array_equal(match.checked != REJECTED, kept)
    assert np.array_equal(match.volume[..., :count] & 255, blocks(costs).sum(0))
    assert np.abs((match.volume[..., :count] >> 8) - blocks(excess).mean(0)).max() <= 1


@given(generators, st.integers(1, 6), st.integers(1, 19))
def test_holes_are_filled_from_their_ends_and_the_match_is_adopted(rng, height, width):
    shape = 2 * height, 2 * width
    winner, valid = surfaces(rng, *shape), rng.random(shape) < rng.random()
    far, near = np.empty((2, *shape), np.float32)
    fill_rows(winner, valid, far, near)
    for y, x in np.ndindex(shape):
        ends = [*winner[y, : x + 1][valid[y, : x + 1]][-1:], *winner[y, x:][valid[y, x:]][:1]]
        assert (far[y, x], near[y, x]) == (min(ends or winner[y, :1]), max(ends or winner[y, :1]))
    quality = rng.integers(256, size=(*shape, 4), dtype=np.uint8)
    sources, context, matched = np.zeros((6, *shape), np.float32), 0 * quality, 0 * winner
    checked = np.where(valid, 0, REJECTED).astype(np.int16)
    first_match.adopt(0, len(winner), winner, checked, quality, sources, context, matched)
    assert np.array_equal(sources[[FAR, NEAR, WINNER]], [far, near, winner])
    assert np.array_equal(context, np.dstack([255 * valid, quality[..., 1:]]))
    assert np.array_equal(matched, np.where(valid, winner, first_match.UNMATCHED))
    estimate = surfaces(rng, *shape)
    gaps = np.abs(estimate - winner).clip(0.6, 2)[::4][valid[::4]] - 0.6
    assert first_match.misfit(estimate, matched) == pytest.approx(
        gaps.sum() / max(gaps.size, 1), 1e-4
    )


@given(generators, st.integers(1, 7), st.integers(1, 19), st.integers(7, 100))
def test_window_matches_and_gaps(rng, height, width, count):
    volume = rng.integers(2**16, size=(2 * height, 2 * width, 128), dtype=np.uint16)
    (best, rival), out = (
        np.empty((2, height, width), np.float32),
        np.zeros((SURROUNDINGS, height, width), np.uint8),
    )
    surroundings.window_matches(surroundings.window_costs(volume), -3, count, best, rival, out)
    costs = (volume[..., :count] & 255).astype(int)
    sums = sum(shifted(costs, y, x)[::2, ::2] for y in range(-1, 3) for x in range(-1, 3))
    others = np.where(np.abs(np.arange(count) - sums.argmin(2)[..., None]) > 2, sums, 2**16)
    assert np.array_equal([best, rival], [2 * (x.argmin(2) - 3) for x in (sums, others)])
    margin = others.min(2) - sums.min(2)
    clues = (
        (sums.min(2) / 6).clip(0, 255),
        255 * margin / (margin + 100),
        255 * margin / (others.min(2) + 1),
    )
    assert np.abs(out[:3] - np.array(clues)).max() <= 1
    sure = rng.random((height, width)) < 0.2
    surroundings.gaps(sure, out)
    for channel, way in (surroundings.GAP_LEFT, 1), (surroundings.GAP_RIGHT, -1):
        gap = np.arange(width) - np.maximum.accumulate(
            np.where(sure[:, ::way], np.arange(width), -1e6), 1
        )
        assert np.abs(out[channel, :, ::way] - (64 + 191.5 * gap / (gap + 6))).max() <= 1


@given(generators, st.integers(1, 6), st.integers(1, 4))
def test_a_clear_match_overrules_memory(rng, height, blocks):
    shape = height, 16 * blocks
    matched = np.where(rng.random(shape) < 0.7, surfaces(rng, *shape), first_match.UNMATCHED)
    previous = (matched.clip(0) + rng.normal(0, 3, shape)).astype(np.float32)
    quality, context = rng.integers(60, size=(2, *shape, 4), dtype=np.uint8)
    gone = (matched > first_match.UNMATCHED) & (quality[..., 1] > first_match._CLEAR_MARGIN)
    gone &= (np.abs(matched - previous) > 2) & (context[..., 2] > 16)
    lost, filled = rng.random(shape) < 0.2, matched.clip(-1)
    context[lost, :2], gone = (0, 255), gone | lost
    expected, described = np.where(gone, filled, previous), context.copy()
    described[gone, :2] = 0, 255
    first_match.overrule(
        matched, filled, quality.view(np.uint32), previous, context.view(np.uint32)
    )
    assert np.array_equal(previous, expected)
    assert np.array_equal(context, described)


@given(generators, st.integers(1, 4), st.integers(1, 5), st.integers(7, 100))
def test_the_dips_of_a_repeat(rng, height, width, count):
    tiles = rng.integers(1000, 3000, (height, width, 128), dtype=np.uint16)
    costs = tiles[..., :count].astype(float)
    around = np.stack([shifted(costs, y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)])
    found = repeats.dips(tiles, -25, count)
    for y, x in np.ndindex(height, width):
        nine = around[:, y, x]
        sums, falls = nine.sum(0), []
        others = np.where(np.abs(np.arange(count) - sums.argmin()) > 2, sums, np.inf)
        for at in sums.argmin(), others.argmin():
            tips = nine[:, at]
            if 0 < at < count - 1:
                slopes = nine[:, at - 1] - nine[:, at + 1]
                tips = tips - slopes / 2 * (1 if slopes.sum() > 0 else -1)
            lowest = sums[at] == sums[max(at - 1, 0) : at + 2].min()
            falls.append((nine.mean(1) - tips).clip(0) * lowest)
        seen = 2 * (max(sums.argmin(), others.argmin()) - 25) <= 16 * x + 8
        assert found[:, y, x] == pytest.approx(np.sort(falls, 0).mean(1) * seen, abs=0.01)


@settings(max_examples=15)
@given(generators, st.integers(17, 45), st.integers(33, 61))
def test_planes_continue_a_wall_behind_a_box(rng, height, width):
    y, x = np.indices((height, width))
    wall = 30 + rng.uniform(-0.3, 0.3) * x + rng.uniform(-0.2, 0.2) * y
    box = (x > width - 10) & (y > 5)
    true = np.where(box, 70 + 0.3 * y, wall)
    sure = box | ((x < 18) & (rng.random(x.shape) < 0.8))
    seen = np.where(sure, true + rng.normal(0, 0.1, x.shape), 0).astype(np.float32)
    found = planes.fit(seen, sure)
    on = sure & ~box
    exact = np.linalg.lstsq(np.column_stack([x[on], y[on], np.ones(on.sum())]), seen[on], None)[0]
    assert min(np.abs(found.T[:2] - exact).max(1)) < 0.02
    assert (found[2, 2:] < -1000).all()
    colour = np.where(box[..., None], (20, 90, 20, 255), (200, 200, 190, 255)).astype(np.uint8)
    offers, clues = (
        np.empty((3, height, width), np.float32),
        np.empty((planes.CLUES, height, width), np.uint8),
    )
    planes.offer(found, seen, sure, colour, 0.0, 128.0, offers, clues)
    assert np.abs(offers[0] - true).max() < 0.5
    assert np.abs(offers[1] - wall)[box].max() < 0.5
    near = 0.85 ** (np.abs(x - 20) + np.abs(y - 9))
    share = (near * on).sum() / ((near * sure).sum() + 0.01)
    assert clues[1, 9, 20] == pytest.approx(64 + 191 * share**0.5, abs=1)
    assert offers[2, 9, 20] == pytest.approx(wall[9, 20], abs=0.5)
