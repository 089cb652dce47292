from functools import cache

import cv2
import numpy as np
import pytest
from boards import SQUARE, depth_error, film, pattern, true_rig
from hypothesis import given
from hypothesis import strategies as st

from sav_ros import CalibrationError, InputError, SettingsError, StereoRig, calibrate
from sav_ros.calibration.board import Board
from sav_ros.calibration.charuco import DICTIONARIES
from sav_ros.calibration.views import ALIKE, BLURRED, MAX_VIEWS, NO_BOARD, OUTLIER, Sighting, picked
from sav_ros.geometry.triangulation import triangulate
from sav_ros.images import read_images

SHAPE = 8, 6  # the same when turned round
needs_aruco = pytest.mark.skipif(not DICTIONARIES, reason="needs OpenCV's aruco module")


@cache
def views(lens="pinhole"):
    return film(true_rig(lens), pattern(SHAPE), 12)


def assert_true(rig, true):
    assert rig.baseline == pytest.approx(true.baseline, rel=0.003)
    assert rig.right.matrix[0, 0] == pytest.approx(true.right.matrix[0, 0], rel=0.004)
    assert depth_error(rig, true) < 0.003


@pytest.mark.parametrize(
    ("lens", "asked"), [("pinhole", None), ("fisheye", None), ("rational",) * 2]
)
def test_each_lens_is_recovered(lens, asked):
    found = calibrate(iter(views(lens)), SHAPE, SQUARE, lens=asked)
    assert_true(found.rig, true_rig(lens))
    assert (found.lens, len(found.used)) == (lens, 12)
    assert found.left_out.length_error < 0.002
    assert found.left_out.row_error < 0.1


@needs_aruco
@pytest.mark.parametrize(
    ("lens", "dictionary", "older_layout", "given"),
    [("pinhole", "4X4_50", False, (8, 5)), ("fisheye", "5X5_100", True, (5, 8))],
)
def test_a_charuco_board_that_is_partly_out_of_view(lens, dictionary, older_layout, given):
    true = true_rig(lens, (800, 600))
    pairs = film(true, pattern((8, 5), dictionary, older_layout), 9, whole=False)
    found = calibrate(pairs, given, SQUARE)
    assert_true(found.rig, true)
    assert min(len(view.points) for view in found.fit.views) < 35


@needs_aruco
@pytest.mark.parametrize("squares", [(5, 7), (7, 6), (8, 6)])
def test_opencvs_own_charuco_boards(squares):
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_6X6_250)
    size = 60 * squares[0], 60 * squares[1]
    if hasattr(cv2.aruco, "CharucoBoard_create"):
        drawn = cv2.aruco.CharucoBoard_create(*squares, 1, 0.7, markers).draw(size)
    else:
        drawn = cv2.aruco.CharucoBoard(squares, 1, 0.7, markers).generateImage(size)
    board = Board((squares[0] - 1, squares[1] - 1), 0.06)
    corners = board.find(np.pad(drawn, 40, constant_values=255), "6X6_1000")
    assert corners == pytest.approx(1000 * board.points[:, :2] + 99.5, abs=0.1)


@given(st.integers(3, 7), st.integers(3, 7), st.integers(0, 7), st.floats(-0.6, 0.6))
def test_the_right_corners_are_numbered_as_the_left(columns, rows, symmetry, roll):
    board = Board((columns, rows), SQUARE)
    left = 1000 * board.points[:, :2]
    right = left @ cv2.Rodrigues(np.array([0, 0, roll]))[0][:2, :2] * 0.9 - 70
    grid = board.grid(right)[:: -1 if symmetry & 1 else 1, :: -1 if symmetry & 2 else 1]
    grid = grid.transpose(1, 0, 2) if symmetry & 4 and columns == rows else grid
    assert board.ordered_like(grid.reshape(-1, 2), left) == pytest.approx(right)


def test_bad_pairs_are_left_out_each_with_its_reason():
    good, blank = views(), np.full((360, 480), 128, np.uint8)
    pairs = [
        (blank, blank),
        tuple(cv2.blur(image, (7, 1)) for image in good[0]),
        (good[1][0], good[2][1]),
        *((left, np.roll(right, 1, axis=1)) for left, right in good[2:4]),  # a moment apart
        *good[4:],
        tuple(cv2.GaussianBlur(image, (0, 0), 0.6) for image in good[-1]),
    ]
    found = calibrate(pairs, SHAPE, SQUARE)
    assert found.unused == {0: NO_BOARD, 1: BLURRED, 2: OUTLIER, 3: OUTLIER, 4: OUTLIER, 13: ALIKE}
    assert_true(found.rig, true_rig())


def test_a_rare_view_is_picked_from_among_many():
    board, rng = Board(SHAPE, SQUARE), np.random.default_rng(0)
    shifts = [*rng.uniform(0, 250, (400, 2)), (520, 380)]
    seen = [(300 * board.points[:, :2] + shift,) * 2 for shift in shifts]
    many = [Sighting(n, board.points, pixels, 2 + n / 400, ()) for n, pixels in enumerate(seen)]
    chosen, reasons = picked(many, (640, 480))
    assert MAX_VIEWS - 10 <= len(chosen) <= MAX_VIEWS
    assert (chosen[0].index, chosen[-1].index) == (0, 400)
    assert len(chosen) + len(reasons) == len(many)


def test_the_advice_names_what_is_missing():
    found = calibrate(views(), SHAPE, SQUARE)
    low = [views()[v.index] for v in found.fit.views if v.pixels[0][:, 1].mean() > 150]
    said = " ".join(calibrate(low, SHAPE, SQUARE).advice)
    assert "top left, top, top right" in said
    assert f"{len(low)} views" in said


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda pairs: [], "too few"),
        (lambda pairs: pairs[:4], "too few.* 4 of the 4"),
        (lambda pairs: pairs[:2] * 4, "too alike"),
        (lambda _: film(true_rig(), pattern(SHAPE), 7, tilt=0), "too alike.*Tilt"),
        (lambda pairs: [pair[::-1] for pair in pairs], "swapped"),
        (lambda pairs: [(left, left) for left, _ in pairs], "two cameras"),
        (lambda pairs: [(pairs[n - 1][0], pairs[n][1]) for n in range(7)], "moment"),
    ],
)
def test_views_that_fix_no_rig_are_refused(spoil, complaint):
    with pytest.raises(CalibrationError, match=complaint):
        calibrate(spoil(views()[:7]), SHAPE, SQUARE)


def test_counting_squares_for_corners_is_diagnosed():
    with pytest.raises(CalibrationError, match="seems to have 8 x 6"):
        calibrate(views()[:2], (9, 7), SQUARE)


@pytest.mark.parametrize(
    ("changes", "kind", "complaint"),
    [
        ({"square": 25}, SettingsError, "metres"),
        ({"square": float("nan")}, SettingsError, "square"),
        ({"board": "9x6"}, SettingsError, "inner corners"),
        ({"lens": "wide"}, SettingsError, "fisheye"),
        ({"pairs": None}, InputError, "pairs"),
        ({"pairs": [np.zeros((64, 64), np.uint8)]}, InputError, "pair 0"),
        ({"pairs": [(np.zeros((64, 64)),) * 2]}, InputError, "pair 0.*uint8"),
        ({"pairs": [(np.zeros((n, 64), np.uint8),) * 2 for n in (48, 64)]}, InputError, "64 x 48"),
    ],
)
def test_bad_arguments(changes, kind, complaint):
    with pytest.raises(kind, match=complaint):
        calibrate(**{"pairs": [], "board": SHAPE, "square": SQUARE} | changes)


def test_real_pairs_that_the_fit_never_saw(data, tmp_path):
    folder, errors = data / "chessboard/bumblebee2", []
    pairs = [
        read_images(*(folder / f"{s}{n:02}.jpg" for s in ("left", "right"))) for n in range(1, 12)
    ]
    calibrate(pairs[::2], (4, 6), 0.03).rig.save(tmp_path)
    rig = StereoRig.load(tmp_path)
    for pair in pairs[1::2]:
        ends = (
            cv2.findChessboardCornersSB(image, (4, 6))[1].reshape(-1, 2)[[0, -1]] for image in pair
        )
        first, last = triangulate(rig, *(end[np.argsort(end[:, 1])] for end in ends)).xyz
        errors.append(abs(np.linalg.norm(first - last) / np.hypot(0.09, 0.15) - 1))
    assert np.median(errors) < 0.003
    assert rig.baseline == pytest.approx(0.12005, rel=0.005)  # BoofCV's, from the same pairs
