import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from posters import SIZE, knocked, poster

from sav_ros import InputError
from sav_ros.images import read_images
from sav_ros.matching.rig_health import Verdict, check_rig, realigned


def pair(left, nearest=40, farthest=5):
    """A floor: the shift grows down the image."""
    y, x = np.indices(left.shape[:2], np.float32)
    shift = farthest + (nearest - farthest) * y / len(y)
    return left, cv2.remap(left, x + shift, y, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)


LEFT, RIGHT = pair(poster(1, SIZE))


@given(st.floats(-6, 6), st.floats(-0.8, 0.8))
def test_reads_a_knock_and_undoes_it(offset, roll):
    right = knocked(RIGHT, offset, roll)
    reading = check_rig(LEFT, right, correct_rows=True)
    # The cubic interpolation that makes the knock is itself up to 0.05 px off.
    assert reading.offset_px == pytest.approx(offset, abs=0.1)
    assert reading.roll_deg == pytest.approx(roll, abs=0.02)
    assert reading.usable
    assert np.abs(realigned(right, reading) - RIGHT.astype(int))[20:-20, 20:-20].mean() < 3


@pytest.mark.parametrize(
    ("offset", "correct_rows", "verdict", "realign", "words"),
    [
        (0.2, True, Verdict.FINE, False, "line up within 0.2 px"),
        (1, False, Verdict.NEEDS_CALIBRATING, True, "needs calibrating"),
        (-3, False, Verdict.RUINS_MATCHING, False, "do not line up, by 3.0 px"),
        (-3, True, Verdict.NEEDS_CALIBRATING, True, "needs calibrating"),
        (40, True, Verdict.RUINS_MATCHING, False, "not rectified"),
    ],
)
def test_verdicts(offset, correct_rows, verdict, realign, words):
    reading = check_rig(LEFT, knocked(RIGHT, offset), correct_rows=correct_rows)
    assert (reading.verdict, reading.realign, reading.swapped) == (verdict, realign, False)
    assert words in reading.message


@pytest.mark.parametrize("offset", [0, 3])
def test_swapped_images_are_stopped_even_with_correct_rows(offset):
    reading = check_rig(knocked(RIGHT, offset), LEFT, correct_rows=True)
    assert reading.swapped
    assert not reading.usable
    assert "swapped" in reading.message


def test_negative_shifts_are_right_when_infinity_is_further_still():
    left, right = pair(LEFT, nearest=-10, farthest=-50)
    assert check_rig(left, right, infinity_shift=-55).verdict is Verdict.FINE
    assert check_rig(left, right).swapped


def test_a_scene_at_infinity_is_not_swapped():
    assert check_rig(*pair(LEFT, -0.7, -0.7)).verdict is Verdict.FINE


def test_unequal_lenses_cannot_be_realigned():
    zoomed = cv2.warpAffine(RIGHT, cv2.getRotationMatrix2D((319.5, 239.5), 0, 1.03), SIZE)
    assert not check_rig(LEFT, zoomed, correct_rows=True).usable


@given(st.integers(12, 90), st.integers(12, 90), st.integers(0, 80), st.integers(0, 99))
def test_a_repeating_pattern_never_stops_a_sound_rig(width, height, shift, seed):
    rng = np.random.default_rng(seed)
    wall = np.tile(LEFT[seed : seed + height, 100 : 100 + width, 0], (30, 50))[:300]
    views = [wall[:, x : x + 400] + rng.normal(0, 3, (300, 400)) for x in (0, shift)]
    assert check_rig(*(view.clip(0, 255).astype(np.uint8) for view in views)).usable


@given(st.integers(1, 120), st.integers(1, 900), st.sampled_from([0, 3, 100]))
def test_featureless_views_of_any_size_are_not_judged(height, width, noise):
    views = np.random.default_rng(0).normal(128, noise, (2, height, width)).clip(0, 255)
    left, right = views.astype(np.uint8)
    reading = check_rig(left, right, correct_rows=True)
    assert (reading.verdict, reading.usable) == (Verdict.TOO_FEW_FEATURES, True)
    assert realigned(right, reading) is right


def test_a_large_image_is_read_at_full_precision():
    left, right = pair(poster(1, (2560, 1440)), 160, 20)
    assert check_rig(left, knocked(right, 2.3)).offset_px == pytest.approx(2.3, abs=0.1)


def test_names_bad_input():
    with pytest.raises(InputError, match="640 x 480 and the right 640 x 400"):
        check_rig(LEFT, RIGHT[:400])
    with pytest.raises(InputError, match="nan"):
        check_rig(LEFT, RIGHT, np.nan)


def test_real_pairs_pass_and_their_swaps_do_not(data):
    for folder in (data / "pairs").iterdir():
        left, right = read_images(folder / "left.png", folder / "right.png")
        assert check_rig(left, right).usable, folder.name
        assert check_rig(right, left).swapped, folder.name


@pytest.mark.parametrize(
    "name", ["video/euroc_V1_01_static/{}/000000.png", "chessboard/bumblebee2/{}07.jpg"]
)
def test_real_raw_pairs_are_stopped(data, name):
    views = read_images(*(data / name.format(side) for side in ("left", "right")))
    reading = check_rig(*views, correct_rows=True)
    assert not reading.usable
    assert "not rectified" in reading.message
