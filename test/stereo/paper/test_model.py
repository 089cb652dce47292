import weakref
from itertools import islice, repeat

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("torch")

import torch
from paper_weights import save_narrow

from sav_ros import InputError, SettingsError, StereoMatcher
from sav_ros.stereo.paper.network import StereoAnyVideo


@pytest.fixture(scope="module")
def matcher(tmp_path_factory):
    weights = save_narrow(tmp_path_factory.mktemp("paper") / "narrow.pth")
    defaults = {"weights": weights, "iterations": 2, "threads": 1}
    return lambda **settings: StereoMatcher("paper", **defaults | settings)


def clip(length, shape=(20, 40, 3)):
    pairs = np.random.default_rng(0).integers(0, 256, (length, 2, *shape), np.uint8)
    return [(left, right) for left, right in pairs]


def maps(results):
    return np.array([result.disparity for result in results])


@given(st.integers(0, 45), st.integers(1, 32))
def test_a_clip_gives_each_frame_once_and_from_the_middle_of_a_window(matcher, length, window):
    def number_the_frames(self, numbers, iterations):
        assert len(numbers) <= window
        places = [[[n, n - numbers[0], numbers[-1] - n]] for n in numbers]
        return torch.tensor([places], dtype=torch.float32)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(StereoAnyVideo, "encode", lambda self, left, right: int(left.max()))
        patch.setattr(StereoAnyVideo, "match", number_the_frames)
        pairs = ((np.full((1, 3), n, np.uint8),) * 2 for n in range(length))
        found = maps(matcher(window=window).process_clip(pairs)).reshape(-1, 3)
    assert found[:, 0].tolist() == list(range(length))
    for number, before, after in found:
        assert before >= min(number, window // 4)
        assert after >= min(length - 1 - number, window // 4)


def test_an_endless_clip_is_read_lazily_and_forgotten(matcher, monkeypatch):
    encode, made = StereoAnyVideo.encode, []

    def watched(*arguments):
        encoded = encode(*arguments)
        made.append(weakref.ref(encoded))
        return encoded

    monkeypatch.setattr(StereoAnyVideo, "encode", watched)
    results = matcher(window=4).process_clip(repeat(clip(1)[0]))
    assert len(list(islice(results, 11))) == 11
    assert len(made) == 12
    assert sum(frame() is not None for frame in made) == 4


@pytest.mark.parametrize("shape", [(1, 1), (33, 17), (20, 40, 3)])
def test_one_frame_of_any_size(matcher, shape):
    (result,) = matcher().process_clip(clip(1, shape))
    assert result.disparity.shape == result.confidence.shape == result.valid.shape == shape[:2]
    assert result.disparity.dtype == result.confidence.dtype == np.float32
    assert result.valid.dtype == bool
    assert np.isfinite(result.disparity).all()


def test_process_sees_only_the_last_window_until_reset(matcher):
    pairs, live = clip(4), matcher(window=3)
    found = maps(live.process(*pair) for pair in pairs)
    np.testing.assert_array_equal(found[-1], maps(matcher().process_clip(pairs[1:]))[-1])
    live.reset()
    np.testing.assert_array_equal(live.process(*pairs[0]).disparity, found[0])


@pytest.mark.parametrize("look_ahead", [0, 1, 2])
def test_push_is_look_ahead_frames_late_and_flush_gives_the_rest(matcher, look_ahead):
    pairs, live = clip(4), matcher(window=3, look_ahead=look_ahead)
    ready = [live.push(*pair) for pair in pairs]
    assert [len(results) for results in ready] == [0] * look_ahead + [1] * (4 - look_ahead)
    last_window = maps(matcher().process_clip(pairs[1:]))
    np.testing.assert_array_equal(maps(ready[-1] + live.flush()), last_window[2 - look_ahead :])
    assert live.flush() == []
    assert len(live.push(*pairs[0]) + live.flush()) == 1


def test_process_does_not_drop_what_push_owes(matcher):
    live, (pair,) = matcher(look_ahead=1), clip(1)
    live.push(*pair)
    with pytest.raises(InputError, match="owes 1"):
        live.process(*pair)
    assert len(live.flush()) == 1


def answer_always(monkeypatch, shift):
    def match(self, window, iterations):
        return torch.full((1, len(window), *window[0].size), float(shift))

    monkeypatch.setattr(StereoAnyVideo, "match", match)


@pytest.mark.parametrize(
    ("answer", "limit", "valid"), [(4, 9, True), (4, 4, False), (-4, 9, False)]
)
def test_valid_needs_a_match_in_range(matcher, monkeypatch, answer, limit, valid):
    answer_always(monkeypatch, answer)
    left = clip(1)[0][0]
    right = np.roll(left, -4, axis=1)
    live = matcher(max_disparity=limit, look_ahead=1)
    live.push(left, right)
    left[:] = 0  # the caller reuses its buffer
    (result,) = live.flush()
    assert (result.disparity == 4).all()
    assert (result.valid[:, 10:-5] == valid).all()


def test_min_disparity_is_moved_to_zero(matcher):
    ((left, right),) = clip(1)
    right[:, :7] = right[:, 6:7]
    right[:, -7:] = right[:, -7:-6]
    further_right = np.concatenate([right[:, :6], right[:, :-6]], axis=1)
    found = matcher(min_disparity=-6).process(left, further_right).disparity
    np.testing.assert_allclose(found, matcher().process(left, right).disparity - 6, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weights": ""}, "github.com/TomTomTommi/stereoanyvideo"),
        ({"window": 33}, "window is 33"),
        ({"window": 4, "look_ahead": 4}, "look_ahead is 4"),
        ({"device": "cuda:99"}, "cuda:99"),
    ],
)
def test_unusable_settings_are_named(matcher, settings, message):
    with pytest.raises(SettingsError, match=message):
        matcher(**settings)


def test_a_window_too_large_to_hold_is_refused(matcher):
    image = np.zeros((2160, 3840), np.uint8)
    with pytest.raises(InputError, match="20 frames of 3840 x 2160"):
        matcher().process(image, image)
