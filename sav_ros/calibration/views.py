"""Views of a board by both cameras: finding them, and picking the sharp and varied ones."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from sav_ros.calibration.board import CHESSBOARD, KINDS, Board, shrunk
from sav_ros.errors import InputError
from sav_ros.geometry.camera import Size
from sav_ros.images import Array, checked_pair, size_text, to_grey

MAX_VIEWS = 40
"""More add time, and little accuracy."""

NO_BOARD = "the board was not found in both images"
BLURRED = "blurred"
ALIKE = "like a sharper view"
OUTLIER = "does not fit the other views"

_ALIKE_WITHIN = 0.04  # a 25th of the image, 2 degrees of tilt, or 8% of the distance
_PICTURE_SIDE = 640
_SAMPLES = 6


@dataclass(frozen=True, eq=False)
class Sighting:
    """The corners that both cameras saw in one pair."""

    index: int
    """The pair's place among those given, from 0."""
    points: Array
    """N x 3, metres, on the board."""
    pixels: tuple[Array, Array]
    """Left and right, N x 2."""
    blur: float
    """The width of an edge in pixels, in the more blurred image."""
    pictures: tuple[Array, ...] = field(repr=False)
    """Both images as small JPEGs."""


class Search:
    """Looks for the board in each pair, and keeps no whole image."""

    def __init__(self, pairs: Iterable[tuple[Array, Array]], board: Board) -> None:
        self.board = board
        self.size: Size = 0, 0
        self.count = 0
        self.views: list[Sighting] = []
        self.kind = ""
        """Which of `KINDS` the board is, once it has been seen."""
        self._samples: list[Array] = []
        if not np.iterable(pairs):
            raise InputError(
                f"pairs is a {type(pairs).__name__}; it must give (left, right) images"
            )
        for pair in pairs:
            self._add(*self._checked(pair))
            self.count += 1

    def _checked(self, pair: tuple[Array, Array]) -> tuple[Array, Array]:
        try:
            left, right = pair
            left, right = checked_pair(left, right)
        except (TypeError, ValueError) as error:
            raise InputError(f"pair {self.count} is not a left and a right image") from error
        except InputError as error:
            raise InputError(f"in pair {self.count}, {error}") from error
        if self.count and left.shape[1::-1] != self.size:
            raise InputError(
                f"pair {self.count} is {size_text(left)}, but those before it are "
                f"{self.size[0]} x {self.size[1]}"
            )
        self.size = left.shape[1], left.shape[0]
        return to_grey(left), to_grey(right)

    def _add(self, left: Array, right: Array) -> None:
        if min(self.size) < 32:
            raise InputError(f"the images are {size_text(left)}, too small to show a board")
        kinds: tuple[str, ...] = (self.kind,) if self.kind else KINDS
        if not self.count & (self.count + 1):  # at ever wider steps, so that they spread
            self._samples = [*self._samples, left.copy()][-_SAMPLES:]
            if self.kind == CHESSBOARD:  # Its markers may have been too small or blurred to read.
                kinds = KINDS
        for kind in kinds:
            first = self.board.find(left, kind)
            if first is not None and (second := self.board.find(right, kind)) is not None:
                self.kind = kind
                return self._keep((left, right), first, second)
        return None

    def _keep(self, images: tuple[Array, Array], first: Array, second: Array) -> None:
        board = self.board
        if self.kind == CHESSBOARD:
            second = board.ordered_like(second, first)
        seen = np.isfinite(first + second).all(axis=1)
        if board.fixes_a_pose(seen):
            blur = max(map(board.blur, images, (first, second)))
            pictures = tuple(cv2.imencode(".jpg", shrunk(x, _PICTURE_SIDE))[1] for x in images)
            pixels = first[seen], second[seen]
            self.views.append(Sighting(self.count, board.points[seen], pixels, blur, pictures))

    def other_shape(self) -> tuple[int, int] | None:
        """The inner corners that the board seems to have, if it was found too seldom to be ours."""
        if len(self.views) > self.count / 2 and self.kind != CHESSBOARD:
            return None
        shapes = [self.board.other_shape(sample) for sample in self._samples]
        commonest = max(shapes, key=shapes.count, default=None)
        return commonest if 2 * shapes.count(commonest) > len(shapes) else None


def picked(views: list[Sighting], size: Size) -> tuple[list[Sighting], dict[int, str]]:
    """At most `MAX_VIEWS`, each the sharpest of its like, and why each other pair was not."""
    if not views:
        return [], {}
    sharp_edge = np.percentile([view.blur for view in views], 25)
    sharp = [view for view in views if view.blur <= 2 * sharp_edge + 1]
    sharp.sort(key=lambda view: view.blur)
    places, radius = np.array([_place(view, size) for view in sharp]), _ALIKE_WITHIN
    while len(apart := _apart(places, radius)) > MAX_VIEWS:
        radius *= 1.05
    chosen = sorted((sharp[n] for n in apart), key=lambda view: view.index)
    reasons = {view.index: BLURRED for view in views} | {view.index: ALIKE for view in sharp}
    for view in chosen:
        del reasons[view.index]
    return chosen, reasons


def _place(view: Sighting, size: Size) -> list[float]:
    """Where the board is and how it faces, for a guessed lens: enough to tell views apart."""
    focal, pixels = 0.8 * max(size), view.pixels[0]
    matrix = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
    _, turn, shift = cv2.solvePnP(view.points - view.points.mean(axis=0), pixels, matrix, None)
    normal = cv2.Rodrigues(turn)[0][:, 2]
    facing = normal[:2] * np.sign(normal @ shift.ravel())
    return [*pixels.mean(axis=0) / size, *facing, np.log(np.linalg.norm(shift)) / 2]


def _apart(places: Array, radius: float) -> list[int]:
    """Each row that no earlier chosen one lies near. It stops once there are too many."""
    free, chosen = np.isfinite(places).all(axis=1), list[int]()
    while free.any() and len(chosen) <= MAX_VIEWS:
        chosen.append(int(free.argmax()))
        free &= np.linalg.norm(places - places[chosen[-1]], axis=1) > radius
    return chosen
