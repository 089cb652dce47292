"""One frame as the truth-free figures see it: grey, of bounded size, with each method's map."""

from collections.abc import Mapping
from functools import cached_property
from math import ceil, sqrt

import cv2
import numpy as np

from sav_ros.evaluation.landmarks import find_landmarks
from sav_ros.evaluation.metrics import Estimate
from sav_ros.geometry.clouds import Projection
from sav_ros.images import Array, to_grey
from sav_ros.stereo.consistency import in_sight

_MAX_PIXELS = 500_000
_CONTRAST_WINDOW = 15, 15
_NOISE = 4.0  # grey levels: fainter contrast is not raised
_WHITE = 250
_UNLIKE = 0.7  # local standard deviations; unrelated textures differ by 1.1


class Glimpse:
    """From a rectified pair, in which infinity lies at `shift`, and estimates of any size."""

    def __init__(
        self,
        left: Array,
        right: Array,
        estimates: Mapping[str, Estimate],
        shift: float = 0.0,
        projection: Projection | None = None,
    ) -> None:
        height, width = left.shape[:2]
        factor = ceil(sqrt(height * width / _MAX_PIXELS))
        size = ceil(width / factor), ceil(height / factor)
        self.left, self.right = (
            cv2.resize(to_grey(view), size, interpolation=cv2.INTER_AREA) for view in (left, right)
        )
        self.shift = shift * size[0] / width
        self.projection = projection and projection.scaled(size[0] / width, size[1] / height)
        self._estimates = estimates

    @cached_property
    def maps(self) -> dict[str, Array]:
        """Each method's dense disparity, at this size."""
        return {k: found.sized_like(self.left).disparity for k, found in self._estimates.items()}

    @cached_property
    def landmarks(self) -> Array:
        """N x 3: x, y and disparity."""
        return find_landmarks(self.left, self.right, self.shift)

    @cached_property
    def pixels(self) -> list[Array]:
        """Each pixel's x, and its y."""
        return list(np.indices(self.left.shape, np.float32)[::-1])

    @cached_property
    def exposed(self) -> Array:
        """The pixels that are not within a blown-out area, such as the sky."""
        return cv2.erode(self.left, np.ones((5, 5), np.uint8)) < _WHITE

    @cached_property
    def texture(self) -> Array:
        """The left image without its exposure, uint8, for following points."""
        return cv2.convertScaleAbs(self._contrast[0], alpha=40, beta=128)

    @cached_property
    def mismatched(self) -> dict[str, Array]:
        """Where a method's map says that the right camera sees a pixel, but it looks unlike it."""
        (x, y), (left, right), found = self.pixels, self._contrast, {}
        for name, disparity in self.maps.items():
            raw = disparity + np.float32(self.shift)
            found[name], target = in_sight(raw), x - raw
            # On fine texture a fraction of a pixel makes a difference, but it is no wrong distance.
            for slack in -0.5, 0, 0.5:
                moved = cv2.remap(right, target + slack, y, cv2.INTER_LINEAR)
                found[name] &= cv2.blur(cv2.absdiff(left, moved), (3, 3)) > _UNLIKE
        return found

    @cached_property
    def _contrast(self) -> list[Array]:
        return [_normalised(view) for view in (self.left, self.right)]


def _normalised(grey: Array) -> Array:
    detail: Array = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.6)
    detail -= cv2.blur(detail, _CONTRAST_WINDOW)
    return detail / np.sqrt(cv2.blur(detail * detail, _CONTRAST_WINDOW) + _NOISE**2)
