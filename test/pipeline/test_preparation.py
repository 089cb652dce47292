"""What a stream of pairs shows that one pair cannot: frozen sides, and how long verdicts hold."""

import numpy as np
import pytest
from cameras import START, STEP, wall, with_box
from hypothesis import given, settings
from hypothesis import strategies as st
from posters import knocked

from sav_ros.matching.rig_health import Verdict, check_rig
from sav_ros.pipeline.capture import Capture
from sav_ros.pipeline.preparation import Preparer
from sav_ros.pipeline.settings import PairSettings
from sav_ros.pipeline.side_watch import SideWatch, sampled_rows

BLACK = [np.zeros_like(wall()[0])] * 2


def prepared(pairs, steps=None):
    prepare = Preparer(PairSettings())
    steps = steps or range(len(pairs))
    return [prepare(Capture(START + n * STEP, *p)) for n, p in zip(steps, pairs, strict=True)]


def verdicts(pairs, steps=None):
    return [pair.health.verdict for pair in prepared(pairs, steps)]


def faults(pairs):
    watch = SideWatch()
    return [watch.fault([sampled_rows(view) for view in pair]) is not None for pair in pairs]


def noisy(view, seed):
    return (view + np.random.default_rng(seed).normal(0, 2, view.shape)).clip(0, 255).astype("u1")


@pytest.mark.parametrize(("side", "name"), [(0, "left"), (1, "right")])
def test_a_frozen_side_stops_depth_from_its_first_repeat_until_it_runs_again(side, name):
    pairs = [wall(pan=n) for n in (0, 2, 4, 6, 6, 6, 8)]
    for pair in pairs[2:6]:
        pair[side] = pairs[1][side]
    found = [pair.health for pair in prepared(pairs, [0, 1, 2, 3, 4, 500, 501])]
    assert [each.usable for each in found] == [True] * 2 + [False] * 4 + [True]
    assert f"the {name} camera is frozen" in found[2].message


def test_a_frozen_side_is_seen_by_a_passer_by_or_by_the_other_sides_noise():
    left, right = wall()
    assert faults([[with_box(wall(), x)[0], right] for x in (150, 160, 170)])[-1]
    assert faults([[noisy(left, n), right] for n in range(6)])[-1]


def test_a_key_frame_does_not_thaw_a_frozen_video():
    pairs = [[wall(pan=3 * n)[0], noisy(wall()[1], n // 4)] for n in range(6)]
    assert all(faults(pairs)[2:])


def test_one_picture_on_both_sides_is_refused_unless_it_is_blank():
    assert verdicts([[wall()[0]] * 2, wall(), BLACK]) == [
        Verdict.DUPLICATED,
        Verdict.FINE,
        Verdict.TOO_FEW_FEATURES,
    ]


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from([0, 60, 150])), max_size=8))
def test_a_simulator_that_stops_and_starts_is_never_frozen(moments):
    assert not any(faults([with_box(wall(pan=p), x) if x else wall(pan=p) for p, x in moments]))


def test_what_only_the_left_camera_sees_may_move():
    pairs = [wall() for _ in range(8)]
    for n, (left, _) in enumerate(pairs):
        left[:, : 4 * n] = 0
    assert not any(faults(pairs))


def test_a_verdict_ends_at_a_gap_in_time():
    swapped = wall(pan=1)[::-1]
    assert verdicts([wall(), swapped], [0, 25]) == [Verdict.FINE, Verdict.RUINS_MATCHING]
    assert verdicts([wall(), swapped], [9, 0]) == [Verdict.FINE, Verdict.RUINS_MATCHING]


def test_a_verdict_ends_when_the_lens_is_covered():
    assert verdicts([wall(), BLACK, wall()[::-1], BLACK]) == [
        Verdict.FINE,
        Verdict.TOO_FEW_FEATURES,
        Verdict.RUINS_MATCHING,
        Verdict.TOO_FEW_FEATURES,
    ]


def off(pixels, pan=0):
    left, right = wall(pan=pan)
    return [left, knocked(right, pixels)]


@pytest.mark.parametrize("pixels", [0.7, -1.5])
def test_slight_row_errors_are_corrected_and_still_reported(pixels):
    (pair,) = prepared([off(pixels)])
    assert pair.health.verdict is Verdict.NEEDS_CALIBRATING
    assert abs(check_rig(pair.left, pair.right).offset_px) < 0.1


@pytest.mark.parametrize("torn", [0, 20])
def test_one_torn_pair_does_not_move_a_sound_rigs_rows(torn):
    pairs = [off(1.2, n) if n == torn else wall(pan=n) for n in range(24)]
    for pair, views in list(zip(prepared(pairs), pairs, strict=True))[torn + 2 :]:
        assert np.array_equal(pair.right, views[1])
