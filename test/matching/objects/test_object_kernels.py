"""Each kernel beside a plain twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from scipy.sparse.csgraph import connected_components

from sav_ros.matching.objects import outline, surfaces
from sav_ros.matching.objects.outline import Side
from sav_ros.matching.objects.surfaces import NOISE, Lattice

SEEDS = st.integers(0, 10**6)
DIRECTIONS = st.sampled_from([(-1, 0), (1, 0), (0, -1), (0, 1)])


def drawn(seed):
    """A depth map whose disparity is 60 / depth, and a box's lattice and samples in it."""
    rng = np.random.default_rng(seed)
    cells = rng.choice([2, 2, 2.05, 3, np.nan], rng.integers(3, 12, 2))
    depth = np.kron(cells, np.ones((3, 5)))
    depth = np.float32(depth + rng.normal(0, 0.02, depth.shape))
    depth.flags.writeable = False
    at = Lattice(*rng.integers(0, 6, 2).tolist(), *rng.integers(1, 6, 2).tolist())
    return rng, depth, at, np.float32(60) / depth[at.y : -2 : at.down, at.x : -4 : at.across]


@given(SEEDS)
def test_in_front(seed):
    _, depth, at, samples = drawn(seed)
    xs = at.x + at.across * np.arange(samples.shape[1])
    steps, expected = np.array(surfaces._BESIDE) * max(1, at.across // 2), []
    for row, own in zip(60 / np.float64(depth[at.y :: at.down]), samples, strict=False):
        sides = []
        for places in xs[0] - steps, xs[-1] + at.across - 1 + steps:
            seen = sorted([(row[x], x) for x in places if 0 <= x < len(row) and row[x] > 0][:3])
            sides.append(seen[(len(seen) - 1) // 2] if seen else (np.nan, places[0]))
        (left, x0), (right, x1) = sides
        line = left + (right - left) * (xs - x0) / (x1 - x0)
        behind = (own <= np.fmin(left, right) + NOISE) | (abs(own - line) <= NOISE)
        expected.append((own > 0) & ~behind)
    assert (surfaces.in_front(depth, 60.0, samples, at) == expected).all()


@given(SEEDS)
def test_connected(seed):
    rng, _, at, samples = drawn(seed)
    chosen = (samples > 0) & (rng.random(samples.shape) < 0.8)
    (y, x), d = np.nonzero(chosen), samples[chosen]
    step = np.where(y == y[:, None], at.across, at.down)
    alike = abs(d - d[:, None]) <= NOISE + 4 * step / 500 * np.minimum(d, d[:, None])
    count, expected = connected_components(alike & (abs(x - x[:, None]) + abs(y - y[:, None]) == 1))
    labels, table = surfaces.connected(samples, chosen, at, 500.0)
    assert (labels[chosen] == expected).all()
    assert (labels[~chosen] == -1).all()
    parts = [(x[m], y[m], d[m]) for m in expected == np.arange(count)[:, None]]
    rows = [(len(u), min(u), max(u), min(v), max(v), own.mean()) for u, v, own in parts]
    assert table == pytest.approx(np.reshape(rows, (-1, 6)), rel=1e-5)


@given(SEEDS, DIRECTIONS)
def test_rim(seed, direction):
    _, depth, at, samples = drawn(seed)
    members, sign, expected = samples > 25, sum(direction), []
    limit = 0 if sign < 0 else depth.shape[direction[0]] - 1
    side = Side(*direction, float(limit), 0.0)
    found = outline.rim(depth, 60.0, samples, members, at, side)
    if side.dy:
        depth, samples, members, at = depth.T, samples.T, members.T, Lattice(at.y, at.x, *at[:1:-1])
    for i in np.flatnonzero(members.any(axis=1)):
        columns = np.flatnonzero(members[i])[::-sign]
        t, d = abs(columns - columns[0]) * at.across, np.float64(samples[i, columns])
        weights = np.where(t >= 2, 1, 0.01) * (t <= max(10, 0.15 * samples.shape[1] * at.across))
        (spread, covariance), _ = np.cov(t, d, aweights=weights, ddof=0)
        mean_t, mean_d = np.average([t, d], axis=1, weights=weights)
        y, start = at.y + i * at.down, sign * (at.x + columns[0] * at.across)
        gaps = abs(60 / depth[y, sign * np.arange(start, limit + 1)] - d[0])
        outer = np.argmax([*(gaps > 2 * NOISE), True])
        inner = np.flatnonzero(gaps[: min(outer, at.across)] <= 2 * NOISE)[-1]
        at_end = mean_d - mean_t * covariance / (spread + 2)
        expected.append((y, at_end, start + inner, start + outer))
    assert found == pytest.approx(np.reshape(expected, (-1, 4)), rel=1e-5)


def lines_of(rng):
    count = rng.integers(1, 12)
    inner = rng.integers(10, 20, count)
    return np.column_stack([2 * np.arange(count), rng.normal(30, 1, count), inner, inner + 2])


@given(SEEDS)
def test_nearness_and_outermost(seed):
    lines = lines_of(np.random.default_rng(seed))
    half = (len(lines) + 1) // 2
    (start, first), (stop, last) = (np.median(x[:, :2], 0) for x in (lines[:half], lines[-half:]))
    ratios = (first + (last - first) * (lines[:, 0] - start) / max(stop - start, 1)) / 29
    assert outline.nearness(lines, 29.0) == pytest.approx(ratios)
    inner, outer = (lines[:, 2:].T - 4.5) / ratios
    furthest = max(np.median(inner[k : k + 3]) for k in range(max(len(lines) - 2, 1)))
    chosen = np.flatnonzero(inner >= furthest - 3)
    found, *places = outline.outermost(lines, ratios, Side(1, 0, 30.0, 4.5))
    assert found.tolist() == chosen.tolist()
    assert places == pytest.approx([np.median(inner[chosen]), np.median(outer[chosen])])


@given(SEEDS, DIRECTIONS, st.sampled_from([1, 3]))
def test_contrasts(seed, direction, channels):
    rng, sign = np.random.default_rng(seed), sum(direction)
    lines, image = lines_of(rng), rng.integers(0, 256, (23, 27, channels), np.uint8)
    image.flags.writeable = False
    side, ratios = Side(*direction, 20.0 if sign > 0 else -3.0, sign * 11.3), lines[:, 1] / 30
    steps = np.diff(np.float64(image if side.dx else image.swapaxes(0, 1)), axis=1)
    positions = side.principal + np.outer(ratios, np.arange(31) - 14.6)
    at = sign * positions - 0.5
    seen = (positions <= side.limit + 1.5) & (at >= 0) & (at < steps.shape[1] - 1)
    places = lines[:, :1] + 0 * at, at
    sampled = [map_coordinates(steps[..., k], places, order=1) for k in range(channels)]
    found = outline.contrasts(image, lines, ratios, np.arange(len(lines)), side, -14.6, 31)
    assert found == pytest.approx((np.abs(sampled) * seen).mean(axis=(0, 1)))


@given(SEEDS, st.integers(1, 20))
def test_strongest(seed, count):
    steps, places = np.random.default_rng(seed).uniform(0, 50, count), np.arange(count)
    weights = (steps + 1) ** 8 * np.exp(-0.5 * ((places - 3) / 4) ** 2)
    best = place = weights.argmax()
    if 0 < best < count - 1 and steps[best - 1 : best + 2].argmax() == 1:
        a, b, _ = np.polyfit([-1, 0, 1], steps[best - 1 : best + 2], 2)
        place = best - b / (2 * a)
    squares = (places - best) ** 2 * (abs(places - best) > 1)
    expected = place, np.sqrt(np.average(squares, weights=weights))
    assert outline.strongest(steps, 3.0, 4.0) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("shift", [0, -7])
def test_the_right_picture_shows_a_side_that_the_map_smoothed_away(shift):
    depth, (left, right) = np.full((60, 160), 6, np.float32), np.zeros((2, 60, 160, 1), np.uint8)
    depth[10:50, 80:120], left[10:50, 80:120], right[10:50, 52 - shift : 90 - shift] = 2, 99, 99
    for each in depth, left, right:
        each.flags.writeable = False
    samples = np.float32(60) / depth[6:54, 76:124]
    box, camera = (76.0, 6.0, 123.0, 53.0), (500.0, 19.5, 29.5, 60.0, float(shift))
    table = outline.reaches(
        depth, left, right, samples, samples > 20, Lattice(76, 6, 1, 1), box, camera, 30.0, 5.0
    )
    expected = [[-60, 0, 0, 2], [100, 0, 0, 0], [20, 0, 0, 0], [20, 0, 0, 0]]
    assert table == pytest.approx(np.array(expected), abs=0.01)
