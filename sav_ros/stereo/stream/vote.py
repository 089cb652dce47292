"""One map from several of the same view, whose errors differ."""

from collections.abc import Sequence

import cv2
import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel
from sav_ros.kernels.workers import Workers
from sav_ros.stereo.result import StereoResult
from sav_ros.stereo.stream.scaled import LEAST_CONFIDENCE

_WINDOW = np.float32(3)
"""Pixels: estimates this close together are of one surface."""
_NEARBY, _LEAD = (41, 41), np.float32(2)


def voted(results: Sequence[StereoResult], workers: Workers) -> StereoResult:
    """From results whose first is the finest.

    Beside an edge it alone is right, yet doubts as much as the others, which agree on a blunter
    edge. So it leads wherever it is sure of the surroundings, and they fill the blank areas.
    """
    disparities, confidences = zip(*((r.disparity, r.confidence) for r in results), strict=True)
    nearby = cv2.blur(confidences[0], _NEARBY)
    disparity, confidence = np.empty_like(nearby), np.empty_like(nearby)
    workers.split(vote, len(nearby), disparities, confidences, nearby, disparity, confidence)
    return StereoResult(disparity, confidence, confidence >= LEAST_CONFIDENCE)


@kernel
def vote(
    start: int, stop: int, disparities: tuple[Array, ...], confidences: tuple[Array, ...],
    nearby: Array, disparity: Array, confidence: Array,
) -> None:  # fmt: skip
    """Give each pixel of those rows the mean of the estimates on its best supported surface.

    Its confidence is the mean of all, in which an estimate on another surface counts as none. So
    one sure map cannot outvote those that refuse.
    """
    width = disparity.shape[1]
    sums = np.empty((4, width), np.float32)
    most, support, weighted, trust = sums[0], sums[1], sums[2], sums[3]
    share = np.float32(1 / len(disparities))
    for y in range(start, stop):
        most[:] = 0
        best, best_trust, around = disparity[y], confidence[y], nearby[y]
        for maps in disparities:
            own = maps[y]
            sums[1:] = 0
            for k in range(len(disparities)):
                other, sure, lead = disparities[k][y], confidences[k][y], _LEAD * np.float32(k == 0)
                for x in range(width):
                    agrees = np.float32(abs(other[x] - own[x]) < _WINDOW)
                    say = sure[x] + lead * around[x] * around[x] * around[x]
                    weight = (say * say + np.float32(1e-3)) * agrees
                    support[x] += weight
                    weighted[x] += weight * other[x]
                    trust[x] += agrees * sure[x]
            for x in range(width):
                better = support[x] > most[x]
                best[x] = weighted[x] / support[x] if better else best[x]
                best_trust[x] = trust[x] * share if better else best_trust[x]
                most[x] = max(most[x], support[x])
