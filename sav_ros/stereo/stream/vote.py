"""One map from several of the same view, whose errors differ."""

import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel

_WINDOW = np.float32(3)
"""Pixels: estimates this close together are of one surface."""


@kernel
def vote(
    start: int, stop: int, disparities: tuple[Array, ...], confidences: tuple[Array, ...],
    disparity: Array, confidence: Array,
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
        best, best_trust = disparity[y], confidence[y]
        for maps in disparities:
            own = maps[y]
            sums[1:] = 0
            for k in range(len(disparities)):
                other, sure = disparities[k][y], confidences[k][y]
                for x in range(width):
                    agrees = np.float32(abs(other[x] - own[x]) < _WINDOW)
                    weight = (sure[x] * sure[x] + np.float32(1e-3)) * agrees
                    support[x] += weight
                    weighted[x] += weight * other[x]
                    trust[x] += agrees * sure[x]
            for x in range(width):
                better = support[x] > most[x]
                best[x] = weighted[x] / support[x] if better else best[x]
                best_trust[x] = trust[x] * share if better else best_trust[x]
                most[x] = max(most[x], support[x])
