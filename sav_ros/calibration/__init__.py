"""Calibrating a stereo rig from pairs of images of a chessboard or a ChArUco board."""

from collections.abc import Iterable

import cv2

from sav_ros.calibration.board import Board
from sav_ros.calibration.charuco import DICTIONARIES
from sav_ros.calibration.fitting import MIN_VIEWS, Fit, fit_rig
from sav_ros.calibration.quality import advice, covered, left_out_errors
from sav_ros.calibration.result import Calibration
from sav_ros.calibration.views import BLURRED, NO_BOARD, OUTLIER, Search, Sighting, picked
from sav_ros.errors import CalibrationError
from sav_ros.geometry.camera import check_lens
from sav_ros.images import Array


def calibrate(
    pairs: Iterable[tuple[Array, Array]],
    board: tuple[int, int],
    square: float,
    *,
    lens: str | None = None,
) -> Calibration:
    """Calibrate from raw (left, right) images, which may come one pair at a time.

    `board` counts the inner corners, and `square` is a square's side in metres. `lens` is pinhole,
    rational or fisheye; without it, the plainest that fits. Raises `CalibrationError` if the views
    are too few or too alike, do not agree, or come from swapped cameras.
    """
    check_lens(lens)
    search = Search(pairs, Board(board, square))
    views, passed_over = picked(search.views, search.size)
    try:
        fit = _fitted(search, views, lens or "")
    except CalibrationError as error:
        if shape := search.other_shape():
            raise CalibrationError(
                f"{error}. The board seems to have {shape[0]} x {shape[1]} inner corners, not "
                f"{board[0]} x {board[1]}: count the points where four squares meet"
            ) from error
        raise
    unused = dict.fromkeys(range(search.count), NO_BOARD) | passed_over
    unused |= {view.index: OUTLIER for view in views}
    for view in fit.views:
        del unused[view.index]
    left_out = left_out_errors(fit, search.size)
    left, right = (float(covered(fit.views, side, search.size).mean()) for side in (0, 1))
    blurred = [*unused.values()].count(BLURRED) / len(search.views)
    said = advice(fit, left_out, blurred, search.size)
    return Calibration(search.board, search.kind, fit, left_out, (left, right), unused, said)


def _fitted(search: Search, views: list[Sighting], lens: str) -> Fit:
    found = len(search.views)
    if found < MIN_VIEWS:
        columns, rows = search.board.shape
        raise CalibrationError(
            f"too few views: a board of {columns} x {rows} inner corners was found in both images "
            f"of {found} of the {search.count} pairs, and at least {MIN_VIEWS} are needed. A "
            "chessboard must be whole in both, with a light margin"
            + ("" if DICTIONARIES else ". This OpenCV has no aruco module to find ChArUco boards")
        )
    if len(views) < MIN_VIEWS:
        raise CalibrationError(
            f"the views are too alike: of {found}, only {len(views)} are sharp and differ, and at "
            f"least {MIN_VIEWS} are needed. Move and tilt the board between views"
        )
    try:
        return fit_rig(views, search.size, lens)
    except cv2.error as error:
        raise CalibrationError(
            "the solver found no lens for these views. Film more, with the board tilted and close"
        ) from error
