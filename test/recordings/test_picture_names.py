from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sav_ros.recordings.picture_names import by_side, paired, times_of

NAMES = [
    ("cam1_{n:05}", "cam2_{n:05}"),
    ("imageL{n}", "imageR{n}"),
    ("port-{n}", "starboard-{n:04}"),
    ("{n:04}_18443010", "{n:04}_18443977"),
    (
        "{n:05}_D20200101-T0218{n:02}.479_00-11-40-AA",
        "{n:05}_D20200101-T0218{n:02}.512_00-11-2B-B3",
    ),
    ("a_2024-03-01_12-00-{n:02}.100", "b_2024-03-01_12-00-{n:02}.102"),
    ("14036365{n:02}763555584", "14036365{n:02}763575584"),
    ("13050311{n:02}.175304", "13050311{n:02}.175324"),
]


def files(pattern, numbers):
    return [Path(pattern.format(n=n) + ".png") for n in sorted(numbers)]


@settings(max_examples=15)
@pytest.mark.parametrize(("left", "right"), NAMES)
@given(st.sets(st.integers(0, 59)), st.sets(st.integers(0, 59)))
def test_the_frames_that_both_cameras_saved_are_paired(left, right, lefts, rights):
    lefts, rights = lefts | {20, 21}, rights | {20, 21}
    wanted = zip(files(left, lefts & rights), files(right, lefts & rights), strict=True)
    assert set(paired(files(left, lefts), files(right, rights), False)) == set(wanted)


def test_a_counter_that_the_times_contradict_is_not_followed():
    lefts = [Path(f"a{n}_20240301_1200{n:02}.png") for n in range(6)]
    rights = [Path(f"b{n}_20240301_1200{t:02}.png") for n, t in enumerate([0, 1, 2, 3, 5, 6])]
    assert paired(lefts, rights, False) == [
        *zip(lefts[:4], rights, strict=False),
        (lefts[5], rights[4]),
    ]


def test_free_running_cameras_pair_only_when_allowed():
    lefts, rights = (files(f"17000000{{n:02}}.{part}", range(4)) for part in (1, 3))
    assert paired(lefts, rights, False) == []
    assert paired(lefts, rights, True) == list(zip(lefts, rights, strict=True))


def test_different_frames_are_not_paired_by_their_order():
    assert paired(files("a{n}", [1, 2]), files("b{n}", [3, 4]), False) == []
    assert paired(files("{n}", [1]), files("{n}", [2]), False) == []


@pytest.mark.parametrize(
    "name",
    [
        "1700000000.25",
        "1700000000250",
        "x_1700000000250000",
        "2023-11-14T22-13-20.25",
        "IMG_20231114_221320_250",
    ],
)
def test_times_in_names(name):
    assert list(times_of([Path(f"{name}.png")]).values()) == [1_700_000_000_250_000_000]


def test_one_folder_that_holds_both_sides():
    names = "left01", "02_left", "imageL3", "right01", "imageR3", "plan", "left_right"
    paths = [Path(f"{name}.png") for name in names]
    assert by_side(paths) == (paths[:3], paths[3:5])
