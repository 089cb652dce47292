"""How much of a map other views contradict: the right image, and frames that the rig moved to.

Either test alone can be fooled. Matching noise suits the right image, and a flat or blurred map
agrees with itself from frame to frame. A pixel has to pass both.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from sav_ros.evaluation.glimpse import Glimpse
from sav_ros.evaluation.metrics import Figures
from sav_ros.evaluation.rig_motion import RigMotion, fit_motion, followed
from sav_ros.images import Array

_FAR_ENOUGH = 0.02  # of the image's width: the landmarks' median movement at which to compare
_LONGEST_WAIT = 4  # frames; after this a smaller movement will do
_LEAST_MOVEMENT = 1.5  # pixels
_STALE = 0.001  # share of the pixels
_DOUBTFUL, _WRONG = 0.5, 2.5  # pixels of disparity, between which a pixel counts in part


@dataclass
class _Waiting:
    glimpse: Glimpse
    seen: Array
    """Where its landmarks are in the latest frame."""
    age: int = 0


class Contradictions:
    """Takes consecutive frames, and holds a few until the rig has moved away from them."""

    def __init__(self) -> None:
        self._waiting: list[_Waiting] = []
        self._last: Glimpse | None = None

    def add(self, now: Glimpse) -> dict[str, Figures]:
        """Each method's figures from the comparisons that end at this frame; often none."""
        found: dict[str, list[Array]] = {}
        for each in list(self._waiting):
            assert self._last is not None
            each.seen = followed(self._last.texture, now.texture, each.seen)
            each.age += 1
            moved = _movement(each)
            if moved < _FAR_ENOUGH * now.left.shape[1] and each.age < _LONGEST_WAIT:
                continue
            self._waiting = [other for other in self._waiting if other is not each]
            if moved >= _LEAST_MOVEMENT and (motion := _motion(each)):
                for name in now.maps.keys() & each.glimpse.maps.keys():
                    shares = found.setdefault(name, [])
                    shares.append(_shares(name, each.glimpse, now, motion))
                    shares.append(_shares(name, now, each.glimpse, motion.reversed()))
        self._waiting.append(_Waiting(now, now.landmarks[:, :2]))
        self._last = now
        names = "contradicted", "mismatched"
        return {
            method: dict(zip(names, np.mean(shares, axis=0).tolist(), strict=True))
            for method, shares in found.items()
        }


def _movement(each: _Waiting) -> float:
    steps = np.linalg.norm(each.seen - each.glimpse.landmarks[:, :2], axis=1)
    steps = steps[np.isfinite(steps)]
    return float(np.median(steps)) if len(steps) else 0.0


def _motion(each: _Waiting) -> RigMotion | None:
    known, (height, width) = each.glimpse.projection, each.glimpse.left.shape
    camera = (
        (known.fx, known.fy, known.cx, known.cy) if known else (width, width, width / 2, height / 2)
    )
    return fit_motion(each.glimpse.landmarks, each.seen, np.array(camera, float), not known)


def _shares(method: str, own: Glimpse, other: Glimpse, motion: RigMotion) -> Array:
    """In percent of `own`'s pixels: those contradicted, and those mismatched."""
    x, y, expected = cv2.split(motion.carry(cv2.merge([*own.pixels, own.maps[method]])))
    # Something nearer may hide a point, but nothing farther can be seen through it.
    found = cv2.remap(other.maps[method], x, y, cv2.INTER_NEAREST, borderValue=(1e6,))
    seen_through = ((expected - found - _DOUBTFUL) / (_WRONG - _DOUBTFUL)).clip(0, 1) * own.exposed
    mismatched = own.mismatched[method]
    # A map that should have changed, and has not at all, was not measured from these images.
    if np.array_equal(own.maps[method], other.maps[method]) and seen_through.mean() > _STALE:
        seen_through[:] = 1
    return 100 * np.array([np.maximum(seen_through, mismatched).mean(), mismatched.mean()])
