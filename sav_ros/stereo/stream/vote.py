"""One map from several of the same view, whose errors differ."""

import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel

_WINDOW = 3.0
"""Pixels: estimates this close together are of one surface."""


@kernel
def vote(
    start: int, stop: int, disparities: tuple[Array, ...], confidences: tuple[Array, ...],
    disparity: Array, confidence: Array,
) -> None:  # fmt: skip
    """Give each pixel of those rows the mean of the estimates on its best supported surface.

    Its confidence is theirs, less the share of the support that other surfaces have.
    """
    width = disparity.shape[1]
    sums = np.empty((5, width), np.float32)
    most, whole, support, weighted, trust = sums[0], sums[1], sums[2], sums[3], sums[4]
    for y in range(start, stop):
        most[:] = 0
        for maps in disparities:
            own = maps[y]
            sums[1:] = 0
            for k in range(len(disparities)):
                other, sure = disparities[k][y], confidences[k][y]
                for x in range(width):
                    weight = sure[x] * sure[x] + np.float32(1e-3)
                    whole[x] += weight
                    weight *= np.float32(abs(other[x] - own[x]) < _WINDOW)
                    support[x] += weight
                    weighted[x] += weight * other[x]
                    trust[x] += weight * sure[x]
            for x in range(width):
                if support[x] > most[x]:
                    most[x] = support[x]
                    disparity[y, x] = weighted[x] / support[x]
                    confidence[y, x] = trust[x] / whole[x]
