"""Each kernel beside a plain twin."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view as windows
from rendered_rigs import RIGS, texture
from scipy.ndimage import map_coordinates
from scipy.optimize import least_squares

from sav_ros.matching.points import bars, search, semiglobal, strips, subpixel
from sav_ros.matching.points.strips import Level
from sav_ros.matching.points.subpixel import Plane

SEEDS, NAMES = st.integers(0, 10**6), st.sampled_from(list(RIGS))
PICTURE = texture(0, 512).clip(0, 255)


def cut(seed, rows, columns):
    y, x = np.random.default_rng(seed).integers(0, 300, 2)
    return PICTURE[y : y + rows, x : x + columns].copy()


def level_of(name, image=None, scale=1.0):
    image = PICTURE[: int(359 / scale), : int(477 / scale)] if image is None else image
    turned = np.ascontiguousarray(RIGS[name].rectifying_rotations[0].T)
    return Level(image.astype(np.uint8), scale, RIGS[name].left.lens, turned)


def pixels_along(name, grid, across, down):
    """The full-size (x, y) of places on a grid, straight through the lens."""
    u, v = np.broadcast_arrays(
        grid.u + across * grid.du + down * grid.lean, grid.v + down * grid.dv
    )
    rays = np.stack([u, v, np.ones_like(u)], -1).reshape(-1, 3) @ RIGS[name].rectifying_rotations[0]
    return RIGS[name].left.project(rays).T.reshape(2, *u.shape)


@given(NAMES, st.floats(0, 476), st.floats(0, 358))
def test_a_grid_is_centred_on_its_pixel_and_steps_one(name, x, y):
    grid = strips.grid_at(level := level_of(name), x, y)
    places = pixels_along(name, grid, np.array([0, 0.01, 0]), np.array([0, 0, 0.01])).T
    assert places[0] == pytest.approx((x, y), abs=1e-6)
    assert np.linalg.norm(places[1:] - places[0], axis=1) == pytest.approx(0.01, rel=1e-3)
    there = strips.moved(grid := grid._replace(lean=0.2 * grid.du), 3.0, -2.0)
    assert strips.pixel_at(level, *there[:2]) == pytest.approx(pixels_along(name, grid, 3, -2))


@given(NAMES, st.floats(20, 450), st.floats(30, 330), st.integers(-500, 0), st.integers(0, 500))
def test_visible_span(name, x, y, low, high):
    grid, steps = strips.grid_at(level := level_of(name), x, y), np.arange(low, high + 1)
    xs, ys = pixels_along(name, grid, steps, 0) + 0.5
    seen = steps[(xs >= 6) & (xs <= 471) & (ys >= 6) & (ys <= 353)]
    assert strips.visible_span(level, grid, float(low), float(high), 6.0) == (seen[0], seen[-1])


@given(NAMES, SEEDS, st.sampled_from([1.0, 2.0]), st.integers(0, 41), st.integers(0, 9))
def test_cut_strip(name, seed, scale, length, radius):
    x, y, lean = np.random.default_rng(seed).uniform((0, 0, -0.3), (476, 358, 0.3))
    grid = strips.grid_at(level := level_of(name, scale=scale), x, y)
    grid = grid._replace(lean=lean * grid.du)
    down, across = np.mgrid[-radius : radius + 1, -length - radius : radius + 1] * scale
    places = pixels_along(name, grid, across, down)[::-1] / scale
    expected = map_coordinates(np.float64(level.image), places, order=1, mode="nearest")
    # The lens is interpolated between knots, which a fisheye's rim shows.
    slack = 0.3 if name == "rectified" else 8 * scale
    assert strips.cut_strip(level, grid, -length, 0, radius) == pytest.approx(expected, abs=slack)


def weighted_ncc(patch, strip, weights):
    skip = (len(patch) - len(weights)) // 2
    own, others = (
        windows(np.float64(x[skip : len(x) - skip, skip : x.shape[1] - skip]), weights.shape)[0]
        for x in (patch, strip)
    )
    own, others = (x - (x * weights).sum((1, 2), keepdims=True) for x in (own, others))
    both, *each = (
        (a * b * weights).sum((1, 2)) for a, b in ((own, others), (own, own), (others,) * 2)
    )
    return both / np.sqrt(each[0] * each[1])


@given(SEEDS, st.integers(1, 7), st.integers(0, 3), st.integers(0, 70))
def test_support_and_correlate(seed, radius, rim, length):
    side = 2 * (radius + rim) + 1
    patch, strip = cut(seed, side, side), cut(seed + 1, side, side + length)
    window = patch[rim : side - rim, rim : side - rim]
    far = (np.mgrid[-radius : radius + 1, -radius : radius + 1] ** 2).sum(axis=0) / (2 * 2.5**2)
    expected = np.exp(-far - abs(window - window[radius, radius]) / (0.5 * window.std() + 2))
    weights = subpixel.support(patch, radius, 2.5, 0.5)
    assert weights == pytest.approx(expected / expected.sum(), rel=1e-3)
    found = strips.correlate(patch, strip, weights)
    assert found == pytest.approx(weighted_ncc(patch, strip, weights), abs=2e-3)


@given(SEEDS, st.integers(1, 40))
def test_peaks(seed, count):
    merit, scores = np.random.default_rng(seed).random((2, count), np.float32)
    best, inner = int(merit.argmax()), np.arange(1, count - 1)
    apart = abs(np.arange(count) - best) >= 3
    assert strips.best_apart(merit, best, 3, -1.0) == merit[apart].max(initial=-1)
    peaks = [
        k for k in inner if apart[k] and scores[k] > 0.6 and merit[k - 1 : k + 2].argmax() == 1
    ]
    assert (
        search._rivals(merit, scores, best).tolist() == sorted(peaks, key=lambda k: -merit[k])[:3]
    )
    a, b, _ = np.polyfit([-1, 0, 1], [merit[0], 2, scores[0]], 2)
    assert strips.parabola_peak(merit[0], np.float32(2), scores[0]) == pytest.approx(
        -b / 2 / a, abs=1e-5
    )


def census(strip):
    around = windows(np.int64(strip * 64 + 0.5), (5, 5))
    brighter = around > around[..., 2:3, 2:3] + 16
    codes = (brighter << 5 * np.arange(4, -1, -1)[:, None] + np.arange(5)).sum(axis=(2, 3))
    return codes, around[..., 2, 3] - around[..., 2, 1] + 64 >> 7


def path_costs(patch, strip, down, across):
    (codes, slopes), (other_codes, other_slopes) = census(patch), census(strip)
    count, total = strip.shape[1] - len(patch) + 1, 0
    for dy, dx in semiglobal.DIRECTIONS:
        path = np.zeros(count)
        for reach in range(semiglobal.ARM, -1, -1):
            y, x = len(codes) // 2 + down + dy * reach, len(codes) // 2 + across + dx * reach
            edge = abs(patch[y + 2, x + 2] - patch[y + 2 + dy, x + 2 + dx]) / (patch.std() + 1)
            beside = np.pad(path, 1, constant_values=np.inf)
            path = np.minimum(path, np.minimum(beside[:-2], beside[2:]) + 6)
            path = path.clip(max=int(12 + 68 / (1 + 3 * edge)))
            path += [
                code.bit_count() for code in (other_codes[y, x:][:count] ^ codes[y, x]).tolist()
            ]
            path += abs(other_slopes[y, x:][:count] - slopes[y, x]).clip(max=6)
            path -= path.min()
        total = total + path
    return total / 640


@given(SEEDS, st.integers(0, 70), st.integers(-3, 3), st.integers(-3, 3))
def test_census_and_path_costs(seed, length, down, across):
    strip = cut(seed, 49, 49 + length)
    patch = (strip[:, length // 2 :][:, :49] * 3 + cut(seed + 1, 49, 49)) / 4
    own, other = semiglobal.census(patch), semiglobal.census(strip)
    for found, expected in zip(other, census(strip), strict=True):
        assert (found[:-1] == expected).all()
    found = semiglobal.path_costs(patch, own, other, down, across)
    assert found == pytest.approx(path_costs(patch, strip, down, across), abs=2 / 640)


def warped(strip, radius, shift, stretch, shear, lift):
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    places = len(strip) // 2 + y + lift, strip.shape[1] // 2 + x + shift + stretch * x + shear * y
    return map_coordinates(np.float64(strip), places, order=1, mode="nearest")


@given(SEEDS, st.integers(4, 12))
def test_fit_plane(seed, radius):
    true = np.random.default_rng(seed).uniform(-1, 1, 4) * (0.6, 0.05, 0.05, 0.2)
    strip = cut(seed, 2 * radius + 9, 4 * radius + 9)
    patch = np.float32(0.8 * warped(strip, radius + 2, *true) + 9)
    assert subpixel._warped(strip, radius, *true) == pytest.approx(warped(strip, radius, *true))
    weights = subpixel.support(patch, radius, radius / 2, 1.0)

    def misses(state):
        seen = state[4] * warped(strip, radius, *state[:4]) + state[5]
        return (np.sqrt(weights) * (seen - patch[2:-2, 2:-2])).ravel()

    expected = least_squares(misses, [0.01, 0, 0, 0.01, 1, 0], method="lm").x
    found = subpixel.fit_plane(patch, strip, weights, Plane(0.0, 0.0, 0.0, 0.0, 0.0, 0.0), 1.0)
    assert found[:4] == pytest.approx(expected[:4], abs=0.03)
    assert found.score > 0.99
    assert 0 < found.sigma < 0.05


@given(SEEDS, st.integers(2, 37), st.integers(1, 45))
def test_the_searches_find_a_known_shift(seed, shift, spare):
    image = cut(seed, 71, 191)
    source, target = (level_of("rectified", x) for x in (image[:, :151], image[:, shift:][:, :151]))
    grid, near = strips.grid_at(source, 110.0, 35.0), -float(shift + spare)
    plain = weighted_ncc(
        *(x.image[29:42, a:117] for x, a in ((source, 104), (target, 104 + int(near)))),
        np.full((13, 13), 1 / 169),
    )
    found, best, second = search.match_template(source, target, grid, 0.0, near)
    assert (found, best) == (pytest.approx(-shift, abs=0.2), pytest.approx(1, abs=1e-3))
    apart = abs(np.arange(len(plain)) - spare) >= 13
    assert second == pytest.approx(plain[apart].max(initial=-1), abs=5e-3)
    coarse = (x._replace(image=x.image[::4, ::4].copy(), scale=4.0) for x in (source, target))
    winner = search.search((source, target, *coarse), grid, grid, 0.0, near, True)
    assert (winner.shift, winner.cost, winner.ring_cost) == (-shift, 0, 0)
    start = Plane(0.6 - shift, 0.0, 0.0, 0.0, 0.0, 0.0)
    assert search.refine(source, target, grid, start, 8, 0.2).shift == pytest.approx(
        -shift, abs=0.02
    )


@given(SEEDS)
def test_bar_level(seed):
    patch = 2 * cut(seed, 49, 49) if seed % 2 else cut(seed, 49, 49) / 2
    sign = 1 if patch[24, 24] > patch.mean() else -1
    signed = sign * patch
    level = np.sort(signed[23:26, 23:26], axis=None)[-2]
    beside = min(max(line[4:24].min(), line[25:45].min()) for line in (signed[24], signed[:, 24]))
    expected = sign * level if level - beside > 40 else np.nan
    assert bars.bar_level(patch) == pytest.approx(expected, nan_ok=True)


@given(SEEDS, st.integers(6, 60), st.integers(1, 9), st.booleans())
def test_bar_pixels_and_compared(seed, count, thick, bright):
    window, strip, level = (
        cut(seed, 11, 49),
        cut(seed + 1, 11, 49 + count),
        235.0 if bright else 15.0,
    )
    window[:, (np.arange(49) - 24 + thick // 2) % 13 < thick] = level
    signed = window if bright else -window
    ridges = signed[:, 3:-3] - np.maximum(signed[:, :-6], signed[:, 6:])
    ridges = np.pad(ridges, ((0, 0), (3, 3)))
    wire = ridges[4:7, 23:26].max() > 30
    on = abs(window - level) < 0.2 * window.std() + 3
    on &= (ridges > ridges[4:7, 23:26].max() / 3) | ~wire
    assume(on.sum() >= 8)
    contrast, own = abs(window - level)[~on].mean(), window * strip[:, :49].mean() / window.mean()
    whole, half = (
        abs(windows(x, (11, 49))[0, :count] - own) / contrast
        for x in (strip, (strip[:, 1:] + strip[:, :-1]) / 2)
    )
    at_whole, at_half = (x[:, on].clip(max=0.5).mean(axis=1) for x in (whole, half))
    rivals = np.minimum(at_whole, at_half)[5:]
    found = bars.compared(window, strip, level, bright)
    assert (found.bar, found.bar_nearer) == pytest.approx((at_whole[0], rivals.min()), abs=1e-4)
    losses = (whole[5:] - whole[0])[:, ~on].mean(axis=1)[rivals < rivals.min() + 1e-4]
    assert abs(losses - found.background_loss).min() < 1e-4
    assert found.wire == wire
