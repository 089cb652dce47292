"""Wide-baseline point matches: RootSIFT, on simulated oblique views where plain ones fail."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from sav_ros.images import Array
from sav_ros.matching.warping import corners, framed, inside, mapped, warped

# Each search: the side of a square with the area that images are reduced to, and the tilts
# (foreshortenings) to simulate. The first solves most pairs; each later one costs more.
_SEARCHES = ((300, (1,)), (400, (1, 2)), (1200, (1,)), (700, (1, 2, 4, 7)))
_FEATURES_PER_VIEW = 4000
_RATIO = 0.85
_SAME_PLACE_PX = 8
_BLOCK = 1024


@dataclass(frozen=True)
class Matches:
    """Points thought to show the same place, outliers among them, the most distinct first."""

    fixed: Array  # N x 2 pixels
    moving: Array  # N x 2 pixels
    tolerance: float  # pixels of the moving image within which a right match falls


def candidate_matches(fixed: Array, moving: Array) -> Iterator[Matches]:
    """Matches between two grey images, from ever more thorough searches, lazily."""
    views = _Views(fixed), _Views(moving)
    for side, tilts in _SEARCHES:
        scales = [_scale(image, side) for image in (fixed, moving)]
        a, b = (view.features(scale, tilts) for view, scale in zip(views, scales, strict=True))
        yield Matches(*_matched(*a, *b, _SAME_PLACE_PX / scales[1]), tolerance=3 / scales[1])


def _scale(grey: Array, side: int) -> float:
    """Length counts as well as area: a long strip, once turned, fills a huge view."""
    return min(side / np.sqrt(grey.size), 2 * side / max(grey.shape), 1.0)


class _Views:
    """One image's features, each simulated view computed once."""

    def __init__(self, grey: Array) -> None:
        # SIFT's contrast threshold is absolute, and would find nothing in a dim picture.
        self._grey = cv2.normalize(grey, grey.copy(), 0, 255, cv2.NORM_MINMAX)
        self._found: dict[tuple[float, int, float], tuple[Array, Array]] = {}

    def features(self, scale: float, tilts: tuple[int, ...]) -> tuple[Array, Array]:
        """N x 2 pixels of the image, and N x 128 unit descriptors."""
        keys = [
            (scale, tilt, angle)
            for tilt in tilts
            for angle in np.linspace(0, np.pi, 2 * tilt if tilt > 1 else 1, endpoint=False)
        ]
        for key in keys:
            if key not in self._found:
                self._found[key] = self._detect(*key)
        points, descriptors = zip(*(self._found[key] for key in keys), strict=True)
        return np.concatenate(points), np.concatenate(descriptors)

    def _detect(self, scale: float, tilt: int, angle: float) -> tuple[Array, Array]:
        cos, sin = np.cos(angle), np.sin(angle)
        outline = corners(self._grey.shape)
        matrix, size = framed(scale * np.array([[cos / tilt, sin / tilt], [-sin, cos]]), outline)
        view = warped(self._grey, matrix, size, outline.mean(axis=0))
        sift = cv2.SIFT.create(_FEATURES_PER_VIEW // tilt, contrastThreshold=0.02)
        keys, descriptors = sift.detectAndCompute(view, None)
        if not keys:
            return np.empty((0, 2)), np.empty((0, 128), np.float32)
        points = mapped(np.linalg.inv(matrix), np.array([key.pt for key in keys]))
        real = inside(points, self._grey.shape, 2 / scale)
        rooted = np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + 1e-6))
        return points[real], rooted[real]


def _matched(
    points_a: Array, a: Array, points_b: Array, b: Array, same_place: float
) -> tuple[Array, Array]:
    """Lowe's ratio test against the best rival at another place: views repeat each feature."""
    if not len(a) or not len(b):
        return np.empty((0, 2)), np.empty((0, 2))
    best, ratio = np.empty(len(a), int), np.empty(len(a))
    for start in range(0, len(a), _BLOCK):
        block = slice(start, start + _BLOCK)
        best[block], ratio[block] = _nearest(a[block] @ b.T, points_b, same_place)
    order = np.argsort(ratio)[: np.count_nonzero(ratio < _RATIO)]
    # Many matches to one place would let a collapsed homography collect them all as inliers.
    _, first = np.unique(
        (2 * points_b[best[order]] / same_place).round(), axis=0, return_index=True
    )
    order = order[np.sort(first)]
    return points_a[order], points_b[best[order]]


def _nearest(similarity: Array, points: Array, same_place: float) -> tuple[Array, Array]:
    """For each row, its best column, and the ratio of that distance to its rival's."""
    rows = np.arange(len(similarity))
    best = rival = similarity.argmax(axis=1)
    distance = 1 - similarity[rows, best]
    rival_distance = np.empty_like(distance)
    for _ in range(6):
        similarity[rows, rival] = -1
        candidates = similarity if len(rows) == len(similarity) else similarity[rows]
        rival = candidates.argmax(axis=1)
        rival_distance[rows] = 1 - similarity[rows, rival]
        same = np.linalg.norm(points[rival] - points[best[rows]], axis=1) < same_place
        rows, rival = rows[same], rival[same]
    return best, np.sqrt(distance.clip(1e-6) / rival_distance.clip(1e-6))
