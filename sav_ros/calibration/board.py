"""A calibration board, and finding its corners in one grey image."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real

import cv2
import numpy as np

from sav_ros.calibration.charuco import DICTIONARIES, find_charuco
from sav_ros.errors import SettingsError
from sav_ros.images import Array

CHESSBOARD = "chessboard"
KINDS = *DICTIONARIES, CHESSBOARD
"""Markers come first, because a ChArUco board can pass for a chessboard."""

MIN_CORNERS = 8
_MAX_CORNERS_A_SIDE = 60
_SQUARES = 0.001, 0.5
# Boards are looked for at no more than these many pixels a side, and refined at the full size.
_CHESSBOARD_SIDE, _MARKER_SIDE = 1024, 2048
_QUICKLY = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
_REACHES = 2, 25
_UNTIL_STILL = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-3


@dataclass(frozen=True)
class Board:
    """`shape` counts inner corners, across and down. `square` is a square's side in metres.

    Corners are N x 2 pixels, row by row, and NaN where they were not seen.
    """

    shape: tuple[int, int]
    square: float

    def __post_init__(self) -> None:
        counts = list(self.shape) if np.iterable(self.shape) else []
        if len(counts) != 2 or not all(
            isinstance(n, Integral) and 3 <= int(n) <= _MAX_CORNERS_A_SIDE for n in counts
        ):
            raise SettingsError(
                f"board is {self.shape!r}; it must be the inner corners across and down, such as "
                f"(9, 6), each from 3 to {_MAX_CORNERS_A_SIDE}"
            )
        if not isinstance(self.square, Real) or not _SQUARES[0] <= self.square <= _SQUARES[1]:
            raise SettingsError(
                f"square is {self.square!r}; it is in metres, such as 0.025 for 25 mm, and must "
                f"be from {_SQUARES[0]} to {_SQUARES[1]}"
            )
        object.__setattr__(self, "shape", tuple(map(int, counts)))

    @cached_property
    def points(self) -> Array:
        """N x 3, metres, on the plane z = 0."""
        x, y = np.meshgrid(*map(np.arange, self.shape))
        return np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)]) * self.square

    def grid(self, values: Array) -> Array:
        """A value for each corner, as rows x columns."""
        return values.reshape(*self.shape[::-1], *values.shape[1:])

    def find(self, grey: Array, kind: str) -> Array | None:
        """The corners of a board of one of `KINDS`. A chessboard must be seen whole."""
        small = shrunk(grey, _CHESSBOARD_SIDE if kind == CHESSBOARD else _MARKER_SIDE)
        found = (
            self._chessboard(small) if kind == CHESSBOARD else find_charuco(small, self.shape, kind)
        )
        if found is None:
            return None
        corners, clearance = found
        scale = np.divide(grey.shape, small.shape)[::-1]
        corners = _refined(grey, (corners + 0.5) * scale - 0.5, clearance * scale.min())
        return corners if self.fixes_a_pose(np.isfinite(corners[:, 0])) else None

    def fixes_a_pose(self, seen: Array) -> bool:
        """Whether the corners that a mask picks are enough, and not nearly all in one line."""
        grid = self.grid(seen)
        lines = min((grid.sum(axis=axis) >= 2).sum() for axis in (0, 1))
        return bool(seen.sum() >= MIN_CORNERS and lines >= 2)

    def _chessboard(self, grey: Array) -> tuple[Array, Array] | None:
        found, corners = cv2.findChessboardCorners(grey, self.shape, flags=_QUICKLY)
        if not found:  # This one is slower, and copes with more blur and clutter.
            found, corners = cv2.findChessboardCornersSB(grey, self.shape)
        if not found:
            return None
        corners = corners.reshape(-1, 2).astype(float)
        steps = (np.linalg.norm(np.diff(self.grid(corners), axis=axis), axis=2) for axis in (0, 1))
        return corners, np.full(len(corners), 0.35 * min(step.min() for step in steps))

    def ordered_like(self, corners: Array, others: Array) -> Array:
        """A chessboard's corners, numbered from the same end as the other camera's.

        A board looks the same turned round, but two cameras side by side see it the same way up.
        """
        grid = self.grid(corners)
        grids = [grid, grid.transpose(1, 0, 2)] if self.shape[0] == self.shape[1] else [grid]
        orders = [
            g[::down, ::on].reshape(-1, 2) for g in grids for down in (1, -1) for on in (1, -1)
        ]
        return max(
            orders,
            key=lambda order: np.nansum(
                (order - np.nanmean(order, axis=0)) * (others - np.nanmean(others, axis=0))
            ),
        )

    def blur(self, grey: Array, corners: Array) -> float:
        """The width in pixels of the squares' edges, in the board's more blurred direction."""
        grid, widths = self.grid(corners), []
        for starts, ends in (grid[:, :-1], grid[:, 1:]), (grid[:-1], grid[1:]):
            seen = np.isfinite(starts + ends).all(axis=2)
            middles, along = (starts + ends)[seen] / 2, (ends - starts)[seen]
            if len(middles):
                lengths = np.linalg.norm(along, axis=1, keepdims=True)
                reach = max(round(float(np.median(lengths)) / 3), 2)
                across = (along / lengths)[:, None, ::-1] * (1, -1)
                places = middles[:, None] + across * np.arange(-reach, reach + 1)[:, None]
                profiles = cv2.remap(
                    grey,
                    places.astype(np.float32),
                    None,
                    cv2.INTER_LINEAR,
                    None,
                    cv2.BORDER_REPLICATE,
                ).astype(float)
                steepest = np.abs(np.diff(profiles)).max(axis=1).clip(1)
                widths.append(float(np.median(np.ptp(profiles, axis=1) / steepest)))
        return max(widths, default=np.inf)

    def other_shape(self, grey: Array) -> tuple[int, int] | None:
        """The inner corners of the board in an image, if one is there and they are not ours."""
        fewer = self.shape[0] - 1, self.shape[1] - 1
        small = shrunk(grey, _MARKER_SIDE)
        if any(find_charuco(small, fewer, name) for name in DICTIONARIES):
            return fewer
        found, _, kinds = cv2.findChessboardCornersSBWithMeta(
            shrunk(grey, _CHESSBOARD_SIDE), (3, 3), cv2.CALIB_CB_LARGER
        )
        differs = found and sorted(kinds.shape) != sorted(self.shape)
        return (max(kinds.shape), min(kinds.shape)) if differs else None


def shrunk(grey: Array, side: int) -> Array:
    """The image, with no more than `side` pixels a side."""
    scale = side / max(grey.shape)
    size = [max(round(n * scale), 1) for n in grey.shape[::-1]]
    return grey if scale >= 1 else cv2.resize(grey, size, interpolation=cv2.INTER_AREA)


def _refined(grey: Array, corners: Array, clearances: Array) -> Array:
    """To a fraction of a pixel. Within its clearance a corner has only its own edges."""
    room = np.minimum(corners, np.subtract(grey.shape[::-1], 1) - corners).min(axis=1)
    reaches = np.floor(np.minimum(clearances.clip(*_REACHES), room - 1))
    # Smoothing takes out the pull that sharp edges have towards whole pixels.
    smooth, refined = cv2.GaussianBlur(grey, (0, 0), 1), np.full_like(corners, np.nan)
    for reach in map(int, np.unique(reaches[reaches >= _REACHES[0]])):
        start = corners[reaches == reach, None].astype(np.float32)
        found = cv2.cornerSubPix(smooth, start, (reach, reach), (-1, -1), _UNTIL_STILL)
        refined[reaches == reach] = found.reshape(-1, 2)
    return refined
