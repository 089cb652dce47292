import cv2
import numpy as np
import pytest
import torch
from cameras import CENTRE, SHIFT, SIZE, wall, with_box
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.data import stereo_motorcycle

from sav_ros import InputError, SettingsError, StereoMatcher
from sav_ros.demo.clip import DemoClip
from sav_ros.images import to_grey
from sav_ros.stereo.settings import MatcherSettings
from sav_ros.stereo.stream.engines import torch_engines
from sav_ros.stereo.stream.model import StreamModel
from sav_ros.stereo.stream.weights import SHIPPED, StreamWeights
from sav_ros.training.scenes.clips import random_clip


def matcher(**options):
    return StereoMatcher(**{"max_disparity": 64} | options)


def noisy(views, rng, sigma=3):
    return [(v + rng.normal(0, sigma, v.shape)).clip(0, 255).astype(np.uint8) for v in views]


@pytest.mark.parametrize("preset", ["fast", "balanced", "accurate"])
def test_a_box_before_a_wall(preset):
    result = matcher(preset=preset).process(*with_box(wall(), 150))
    true = np.full((240, 320), SHIFT)
    true[80:160, 150:210] = 40
    wrong = np.abs(result.disparity - true) > 1
    assert (result.disparity.dtype, result.confidence.dtype) == (np.float32, np.float32)
    assert wrong.mean() < 0.03
    assert result.valid.mean() > 0.85
    assert wrong[result.valid].mean() < 0.01


@pytest.mark.parametrize("shift", [-30, 0, 150])
def test_the_range_may_start_anywhere(shift):
    result = matcher(min_disparity=shift - 20, max_disparity=shift + 44).process(*wall(shift))
    assert np.median(result.disparity[result.valid]) == pytest.approx(shift, abs=0.2)


@pytest.mark.parametrize("preset", ["fast", "balanced", "accurate"])
def test_what_is_infinitely_far_is_not_put_behind_the_camera(preset):
    result = matcher(preset=preset).process(
        *noisy(with_box(wall(0), 150), np.random.default_rng(0))
    )
    assert np.median(result.disparity) < 0.5
    assert result.disparity.min() == 0


def test_memory_steadies_a_still_scene():
    rng, stream, fresh = np.random.default_rng(0), matcher(), matcher()
    frames = [noisy([v // 4 + 90 for v in with_box(wall(), 150)], rng) for _ in range(6)]
    held = [result.disparity for result in stream.process_clip(frames)]
    alone = [next(fresh.process_clip([pair])).disparity for pair in frames]
    assert np.abs(np.diff(held, axis=0)).mean() < 0.5 * np.abs(np.diff(alone, axis=0)).mean()


def test_a_passer_by_leaves_no_trail():
    *_, last = matcher().process_clip(with_box(wall(), x) for x in range(240, 100, -20))
    assert np.mean(np.abs(last.disparity[84:156, 184:260] - SHIFT) > 2) < 0.01


@pytest.mark.parametrize("stride", [5, 20, -20])
def test_a_passer_by_leaves_no_lasting_doubt(stride):
    places = range(100, 240, abs(stride))[:: np.sign(stride)]
    clip = [wall(), *(with_box(wall(), x) for x in places), wall(), wall()]
    first, *_, last = matcher().process_clip(clip)
    assert np.mean(first.valid & ~last.valid) < 0.005


@pytest.mark.parametrize("part", [np.s_[:], np.s_[:80], np.s_[:, 100:200], np.s_[90:150, 90:150]])
def test_a_right_lens_that_was_covered_from_the_start_recovers(part):
    left, covered = wall()
    covered[part] = 20
    *_, last = matcher().process_clip([(left, covered)] * 2 + [wall()] * 2)
    assert np.mean(matcher().process(*wall()).valid & ~last.valid) < 0.005


def test_a_cut_and_a_reset_give_a_first_frames_result():
    stream, first = matcher(), matcher().process(*wall())
    stream.process(*wall(40, seed=2))
    assert np.array_equal(stream.process(*wall()).disparity, first.disparity)
    stream.reset()
    assert np.array_equal(stream.process(*wall()).disparity, first.disparity)


@pytest.mark.parametrize(
    "views",
    [
        wall()[::-1],
        [wall()[0], np.full((240, 320, 3), 10)],
        np.full((2, 240, 320), 4),
        np.full((2, 240, 320), 150),
        wall(90),
    ],
    ids=["swapped", "covered", "dark", "blank", "too near"],
)
def test_no_distance_is_invented(views):
    rng = np.random.default_rng(0)
    results = matcher().process_clip(noisy(views, rng) for _ in range(4))
    assert max(result.valid.mean() for result in results) < 0.02


def test_threads_do_not_change_the_result():
    one, three = (
        list(matcher(threads=count).process_clip(wall(pan=pan) for pan in (0, 3)))[-1]
        for count in (1, 3)
    )
    assert np.array_equal(one.disparity, three.disparity)


def test_no_layer_of_the_shipped_network_has_died():
    fired = {}
    floats = torch_engines(StreamWeights.load(SHIPPED), "cpu")
    model = StreamModel(MatcherSettings(threads=1), engines=floats)

    def record(module, _, output):
        if isinstance(module, torch.nn.ReLU):
            fired[module] = fired.get(module, False) | (output.amax((0, 2, 3)) > 0)

    # The coarsest layers have few cells, so one picture leaves a third of their channels quiet.
    with torch.nn.modules.module.register_module_forward_hook(record):
        for seed in range(12):
            frame = next(random_clip(np.random.default_rng(seed), (384, 288), 1))
            model.process(frame.left, frame.right)
    assert min(each.float().mean() for each in fired.values()) > 0.8


def test_the_int8_graphs_follow_the_float_network():
    engines = torch_engines(StreamWeights.load(SHIPPED), "cpu")
    views = with_box(wall(), 150)
    exact = StreamModel(MatcherSettings(max_disparity=64), engines=engines).process(*views)
    assert np.mean(np.abs(exact.disparity - matcher().process(*views).disparity) > 0.5) < 0.01


@settings(max_examples=25)
@given(
    st.integers(1, 150), st.integers(1, 200), st.integers(-300, 300), st.integers(1, 300),
    st.sampled_from(["fast", "balanced", "accurate"]),
)  # fmt: skip
def test_any_size_and_range_gives_finite_maps(height, width, low, count, preset):
    images = np.random.default_rng(0).integers(256, size=(2, height, width), dtype=np.uint8)
    stream = matcher(min_disparity=low, max_disparity=low + count, preset=preset)
    for result in stream.process_clip([images, images]):
        assert result.disparity.shape == result.valid.shape == (height, width)
        assert np.isfinite(result.disparity).all()
        assert 0 <= result.confidence.min() <= result.confidence.max() <= 1


def test_bad_input_is_named(tmp_path):
    left, right = wall()
    for pair, complaint in (
        ((left, right[1:]), "320 x 240 and the right 320 x 239"),
        ((left / 255, right), "float64"),
        ((None, right), "NoneType"),
        ((np.zeros((9000, 2), np.uint8),) * 2, "limit is 8192"),
    ):
        with pytest.raises(InputError, match=complaint):
            matcher().process(*pair)
    with pytest.raises(InputError, match="too much"):
        matcher(max_disparity=1024).process(*np.zeros((2, 4000, 4000), np.uint8))
    with pytest.raises(SettingsError, match="1 to 1024"):
        matcher(max_disparity=2000)
    (tmp_path / "w.npz").write_text("text")
    with pytest.raises(InputError, match="not a stream model"):
        matcher(weights=tmp_path / "w.npz")


def test_a_driver_may_fill_the_same_arrays_again():
    clip = [[to_grey(view[:224]) for view in with_box(wall(), x)] for x in (200, 180)]
    stream, reused = matcher(), np.empty_like(clip[0])
    for reused[:] in clip:
        last = stream.process(*reused)
    assert np.array_equal(last.disparity, list(matcher().process_clip(clip))[-1].disparity)


def test_a_colour_view_matches_a_grey_one():
    left, right = wall()
    mixed, grey = (matcher().process(x, to_grey(right)) for x in (left, to_grey(left)))
    assert np.array_equal(mixed.confidence, grey.confidence)


def test_memory_follows_a_camera_that_drives_at_a_wall():
    rng, (picture, _), stream, fresh = np.random.default_rng(0), wall(), matcher(), matcher()
    gaps = []
    for zoom in 1.04 ** np.arange(7):
        matrix = cv2.getRotationMatrix2D(CENTRE, 0, zoom)
        views = [
            cv2.warpAffine(
                picture // 4 + 90, matrix - [[0, 0, shift], [0, 0, 0]], SIZE, borderMode=2
            )
            for shift in (0, 20 * zoom)
        ]
        views = noisy(views, rng)
        results = stream.process(*views), next(fresh.process_clip([views]))
        gaps.append([result.disparity[:, 40:] - 20 * zoom for result in results])
    held, alone = np.swapaxes(gaps[3:], 0, 1)
    assert np.any(held != alone, axis=(1, 2)).all(), "memory was dropped"
    assert np.abs(held).mean() < 0.12  # the wall comes nearer by 0.9 a frame


def test_a_new_obstacle_shows_in_its_first_frame():
    *_, last = matcher().process_clip([wall()] * 5 + [with_box(wall(), 150)])
    box = np.s_[84:156, 154:206]
    assert np.mean(last.valid[box] & (np.abs(last.disparity[box] - 40) < 1)) > 0.95


def half_blank():
    left, right = with_box(wall(), 150)
    left[:, 220:] = right[:, 220 - SHIFT :] = 150
    return left, right


def test_a_still_camera_gains_no_confidence_by_looking_longer():
    rng = np.random.default_rng(0)
    first, *_, last = matcher().process_clip(noisy(half_blank(), rng) for _ in range(25))
    assert np.mean(last.valid & ~first.valid) < 0.01
    assert np.mean((first.valid & ~last.valid)[:, :220]) < 0.005
    assert last.valid.mean() > 0.95 * first.valid.mean()  # guesses on the blank part may lapse


@pytest.mark.parametrize("dark_side", [np.s_[:], np.s_[1:]], ids=["both", "right"])
def test_confidence_comes_with_the_light(dark_side):
    rng, clip = np.random.default_rng(0), []
    for light in np.geomspace(0.004, 1, 25):
        views = np.array(wall(), float)
        views[dark_side] *= light
        clip.append(noisy(views, rng))
    first, *_, last = matcher().process_clip(clip)
    assert first.valid.mean() < 0.1
    assert last.valid.mean() > 0.88


@pytest.mark.parametrize(
    ("cover", "shift"),
    [
        (lambda y, x: (y > 100) & (y < 122), 36),
        (lambda y, x: x % 21 < 7, 33),
        (lambda y, x: np.minimum((x + y) % 19, (x - y) % 19) < 3, 29),
        (lambda y, x: (x > 180) & (x < 206), 84),
    ],
    ids=["rail", "pickets", "mesh", "pole too near"],
)
def test_a_barrier_is_not_given_the_depth_behind_it(cover, shift):
    rng, (y, x), views = np.random.default_rng(0), np.indices(SIZE[::-1]), wall()
    for view, at in zip(views, (0, shift), strict=True):
        view[cover(y, x + at)] = 225
    clip = (noisy([cv2.GaussianBlur(view, (0, 0), 0.6) for view in views], rng) for _ in range(8))
    for result in matcher().process_clip(clip):
        wrong = result.valid & (np.abs(result.disparity - shift) > 3)
        assert wrong[cover(y, x) & (x > 64)].mean() < 0.1


def tiled(period, shift):
    y, x = np.indices(SIZE[::-1])
    joints = (np.minimum(abs((x + at) % period - 2), abs(y % period - 2)) for at in (0, shift))
    views = [cv2.GaussianBlur(190 - 120 * (1.5 - each).clip(0, 1), (0, 0), 0.6) for each in joints]
    return noisy(views, np.random.default_rng(0), 2)


@pytest.mark.parametrize("preset", ["fast", "balanced", "accurate"])
@pytest.mark.parametrize(("period", "shift"), [(37, 19), (33, 27), (39, 17), (35, 41), (41, 15)])
def test_a_tiled_wall_is_not_matched_a_tile_off(preset, period, shift):
    result = matcher(preset=preset).process(*tiled(period, shift))
    assert np.mean(result.valid & (np.abs(result.disparity - shift) > 3)) < 0.02


def test_the_left_border_is_not_taken_for_a_repeat():
    result = StereoMatcher(max_disparity=128).process(*DemoClip().at(0)[:2])
    assert (result.confidence[:, 32:64] == 0).mean() < 0.05


def test_tiles_wider_than_the_range_are_measured():
    result = matcher().process(*tiled(50, 30))
    assert np.mean(result.valid & (np.abs(result.disparity - 30) < 1)) > 0.7


@pytest.mark.parametrize(("preset", "most"), [("fast", 9), ("balanced", 7), ("accurate", 5.5)])
def test_a_real_pair(preset, most):
    left, right, true = stereo_motorcycle()
    result, known = matcher(preset=preset).process(left, right), np.isfinite(true)
    wrong = np.abs(result.disparity - true) > 2
    assert 100 * wrong[known].mean() < most
    assert result.valid[known].mean() > (0.8 if preset == "fast" else 0.85)
    assert 100 * wrong[known & result.valid].mean() < most / 3


def test_memory_gives_way_when_only_the_right_view_shows_a_change():
    noise = np.random.default_rng(0).integers(256, size=(480, 704, 3), dtype=np.uint8)
    texture, stream = cv2.GaussianBlur(noise, (0, 0), 1), StereoMatcher()
    for shift in 12, 12, 12, 36, 20, 44, 20:
        result = stream.process(texture[:, :640], texture[:, shift : shift + 640])
        assert result.valid.mean() > 0.9
        assert np.mean(result.valid & (np.abs(result.disparity - shift) > 1)) < 0.03
