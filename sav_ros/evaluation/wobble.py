"""How far the depth of a point that optical flow follows leaves a steady course."""

from collections import deque

import cv2
import numpy as np

from sav_ros.evaluation.glimpse import Glimpse
from sav_ros.images import Array

_CAP = 3.0  # pixels, so that a few edges do not outweigh the rest
_LEAST_SIDE = 32  # OpenCV's flow needs room for its pyramid
_NOWHERE = (1e3, 1e3)


class Wobble:
    """Takes consecutive frames. Unlike `Contradictions`, it needs no rigid scene, and no motion."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._frames: deque[Glimpse] = deque(maxlen=3)
        self._back: tuple[Array, Array] | None = None

    def add(self, now: Glimpse) -> dict[str, float]:
        """Each method's wobble at the frame before this one, in the glimpse's pixels."""
        self._frames.append(now)
        if len(self._frames) < 2 or min(now.left.shape) < _LEAST_SIDE:
            return {}
        views, grid = (self._frames[-2].left, now.left), cv2.merge(now.pixels)
        ahead, back = (self._flow.calc(*views[::order], None) for order in (1, -1))  # type: ignore[call-overload]
        earlier, self._back = self._back, _track(grid, back, ahead)
        if earlier is None:
            return {}
        later, (first, middle, last) = _track(grid, ahead, back), self._frames
        sure = earlier[1] & later[1]
        if np.count_nonzero(sure) < sure.size / 20:
            return {}
        found = {}
        for name in first.maps.keys() & middle.maps.keys() & last.maps.keys():
            a, b = (
                np.maximum(cv2.remap(frame.maps[name], at, None, cv2.INTER_NEAREST), 0.01)  # type: ignore[call-overload]
                for frame, at in ((first, earlier[0]), (last, later[0]))
            )
            # At a steady speed, depth is the mean of its neighbours in time.
            gap = np.minimum(cv2.absdiff(2 * a * b / (a + b), middle.maps[name]), _CAP)
            found[name] = cv2.mean(gap, sure.view(np.uint8))[0]
        return found


def _track(grid: Array, flow: Array, way_back: Array) -> tuple[Array, Array]:
    """Where each pixel goes, and whether the way back ends within a pixel of it."""
    there = grid + flow
    miss = flow + cv2.remap(way_back, there, None, cv2.INTER_LINEAR, borderValue=_NOWHERE)  # type: ignore[call-overload]
    return there, cv2.magnitude(*cv2.split(miss)) < 1
