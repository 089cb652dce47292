"""Boxes and masks of the left image, as they lie in the maps of depth."""

import cv2
import numpy as np

from sav_ros.errors import SettingsError
from sav_ros.images import Array, read_image, size_text, to_grey
from sav_ros.pipeline.preparation import Rectified

# Of (x1, y1, x2, y2): the corners and the middles of the sides, since a lens bends straight lines.
_OUTLINE = np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1) if (x, y) != (0.5, 0.5)])


def matched_boxes(pair: Rectified, boxes: Array, rectified: bool) -> Array:
    """From N x 4 boxes of the left image as it came or, if `rectified`, of `pair.full_left`."""
    if pair.optics and not (rectified or pair.optics.rectified):
        ordered = np.isfinite(boxes).all(axis=1) & (boxes[:, :2] < boxes[:, 2:]).all(axis=1)
        # Outside the image the lens model says nothing.
        last = np.tile(pair.full_left.shape[1::-1], 2) - 0.5
        inside, boxes = boxes[ordered].clip(-0.5, last)[:, None], boxes.copy()
        outline = inside[..., :2] + _OUTLINE * (inside[..., 2:] - inside[..., :2])
        if len(outline):
            outline = pair.optics.to_rectified(0, outline.reshape(-1, 2)).reshape(outline.shape)
        bounds = np.hstack([outline.min(axis=1), outline.max(axis=1)])
        empty = (inside[:, 0, :2] == inside[:, 0, 2:]).any(axis=1)
        boxes[ordered] = np.where(empty[:, None], boxes[ordered], bounds)
    scale = np.tile(np.divide(pair.left.shape[1::-1], pair.full_left.shape[1::-1]), 2)
    return (boxes + 0.5) * scale - 0.5


def matched_mask(pair: Rectified, mask: Array, rectified: bool) -> Array:
    """The same for an H x W bool mask."""
    shades: Array = mask.view(np.uint8) * np.uint8(255)
    if pair.optics and not rectified:
        shades = pair.optics.rectifiers[0](shades)
    if shades.shape != pair.left.shape[:2]:
        shades = cv2.resize(shades, pair.left.shape[1::-1], interpolation=cv2.INTER_AREA)
    return shades > 127


class BodyMask:
    """Where the robot sees itself, from a picture that is white there."""

    def __init__(self, path: str) -> None:
        picture = to_grey(read_image(path))
        self._path, self._mask = path, picture > picture.max() / 2
        self._matched: tuple[object, Array] | None = None

    def of(self, pair: Rectified) -> Array:
        """bool, at the matched size."""
        if self._mask.shape != pair.full_left.shape[:2]:
            raise SettingsError(
                f"body_mask {self._path} is {size_text(self._mask)}, "
                f"but the left image is {size_text(pair.full_left)}"
            )
        if self._matched is None or self._matched[0] is not pair.optics:
            self._matched = pair.optics, matched_mask(pair, self._mask, rectified=False)
        return self._matched[1]
