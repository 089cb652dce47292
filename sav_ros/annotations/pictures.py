"""A picture of matched points or measured segments, on both views."""

from collections.abc import Sequence

import cv2
import numpy as np

from sav_ros.images import Array, to_rgb
from sav_ros.matching.points import PointMatches

_ACCEPTED, _REFUSED = (60, 255, 90), (255, 70, 60)


def annotated(images: Sequence[Array], found: PointMatches, captions: Sequence[str]) -> Array:
    """RGB, side by side. There is a caption for each point, or for each two that make a segment."""
    views, count = [to_rgb(image).copy() for image in images], len(captions)
    weight = max(round(views[0].shape[1] / 700), 1)
    accepted = list(map(all, found.accepted.reshape(count, -1)))
    for view, pixels in zip(views, (found.left_points, found.right_points), strict=True):
        groups = pixels.reshape(count, -1, 2)
        for ends, good, caption in zip(groups, accepted, captions, strict=True):
            if not (np.abs(ends) < 1e6).all():
                continue
            places, colour = ends.round().astype(int).tolist(), _ACCEPTED if good else _REFUSED
            cv2.line(view, places[0], places[-1], colour, weight, cv2.LINE_AA)
            for place in places:
                cv2.circle(view, place, 4 * weight, colour, weight, cv2.LINE_AA)
            if view is views[0]:
                above = ends[:, 0].mean(), ends[:, 1].min()  # so that it hides neither end
                _write(view, caption, above, colour, weight)
    return np.hstack(views)


def _write(
    view: Array, text: str, near: Sequence[float], colour: tuple[int, ...], weight: int
) -> None:
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.5 * weight
    (width, height), below = cv2.getTextSize(text, *font, weight)
    x = int(max(min(near[0] - width / 2, view.shape[1] - width), 0))
    y = int(max(near[1] - 14 * weight, height))
    cv2.rectangle(view, (x - 2, y - height - 2), (x + width + 2, y + below), (0, 0, 0), -1)
    cv2.putText(view, text, (x, y), *font, colour, weight, cv2.LINE_AA)
