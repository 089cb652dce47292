"""How near the nearest things in a recording came, even if they were beyond the search."""

from collections import defaultdict
from typing import Any

import cv2
import numpy as np

from sav_ros.evaluation.comparison import Scored
from sav_ros.evaluation.metrics import Estimate
from sav_ros.images import Array
from sav_ros.pipeline.preparation import Rectified

_EVERY = 4  # frames between looks at the landmarks
_SAMPLES = 60_000
_LEAST_AREA = 0.001  # of the image
_LEAST_LANDMARKS = 5
_REACH = 0.12  # of the width: landmarks this close, at like disparities, are one thing


class Nearest:
    """Disparities here are shares of the image's width, so they hold at any scale."""

    def __init__(self) -> None:
        self._by_landmarks, self._frames = 0.0, 0
        self._pair: Rectified | None = None
        self._by_method: dict[str, float] = defaultdict(float)
        self._last: dict[str, float] = {}

    def add(self, scored: Scored) -> None:
        """Look at one frame."""
        self._pair = scored.pair
        if not scored.pair.health.usable:
            return
        now = {name: _in_map(found) for name, found in scored.estimates.items()}
        for name, share in now.items():
            # A false match seldom lasts two frames.
            lasting = min(share, self._last.get(name, share))
            self._by_method[name] = max(self._by_method[name], lasting)
        self._last = now
        if self._frames % _EVERY == 0:
            glimpse = scored.glimpse
            share = _in_landmarks(glimpse.landmarks / glimpse.left.shape[1])
            self._by_landmarks = max(self._by_landmarks, share)
        self._frames += 1

    def disparity(self, method: str) -> float:
        """The largest that the method or the landmarks found; 0 if they found nothing."""
        return max(self._by_method[method], self._by_landmarks)

    def summary(self, method: str) -> dict[str, Any]:
        """That disparity in pixels and as a depth, and whether the search fell short of it."""
        assert self._pair is not None
        pair, optics = self._pair, self._pair.optics
        pixels = self.disparity(method) * pair.full_left.shape[1]
        product = optics.projection.fx * optics.projection.baseline if optics else 0
        return {
            "calibrated": optics is not None,
            "nearest_px": pixels or None,
            "nearest_m": float(product / pixels) if product and pixels else None,
            "too_near": self._by_landmarks * pair.left.shape[1] > pair.limits[1],
        }


def _in_map(found: Estimate) -> float:
    step = max(round(np.sqrt(found.valid.size / _SAMPLES)), 1)
    kept = np.where(found.valid[::step, ::step], found.disparity[::step, ::step], np.float32(0))
    solid = cv2.erode(kept, np.ones((3, 3), np.uint8))
    return float(np.quantile(solid, 1 - _LEAST_AREA)) / found.valid.shape[1]


def _in_landmarks(landmarks: Array) -> float:
    apart = np.abs(landmarks[:, None] - landmarks)
    together = (apart[..., :2].max(axis=2) < _REACH) & (apart[..., 2] < 0.1 * landmarks[:, 2:])
    return float(landmarks[together.sum(axis=1) >= _LEAST_LANDMARKS, 2].max(initial=0))
