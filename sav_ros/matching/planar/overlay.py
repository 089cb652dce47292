"""A picture that shows at a glance whether a registration is right."""

import cv2
import numpy as np

from sav_ros.images import Array, to_grey
from sav_ros.matching.planar import Registration
from sav_ros.matching.warping import warped


def overlay(fixed: Array, moving: Array, registration: Registration) -> Array:
    """RGB at the fixed image's size: it in magenta, the moving one in green, agreement grey.

    What the moving image does not show is dimmed.
    """
    to_fixed, size = np.linalg.inv(registration.homography), (fixed.shape[1], fixed.shape[0])
    first, moving = to_grey(fixed), to_grey(moving)
    second = warped(moving, to_fixed, size, registration.moving_points.mean(axis=0))
    shared = cv2.warpPerspective(np.ones_like(moving), to_fixed, size, flags=cv2.INTER_NEAREST)
    # Equal exposure leaves colour only where the geometry differs.
    (mean_a, spread_a), (mean_b, spread_b) = (
        np.ravel(cv2.meanStdDev(image, mask=shared)) for image in (first, second)
    )
    levels = (np.arange(256) - mean_b) * spread_a / max(spread_b, 1) + mean_a
    second = cv2.LUT(second, levels.round().clip(0, 255).astype(np.uint8))
    first = np.where(shared, first, first // 2)
    return np.dstack([first, np.where(shared, second, first), first])
