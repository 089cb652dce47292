"""A rig that slides past three upright boards, before a wall, with exact truth."""

import cv2
import numpy as np
from cameras import SIZE, wall

# Disparity, and the columns and rows that each covers in the first left image.
LAYERS = [(6, (-999, 999), (0, 240)), (14, (40, 130), (20, 150)), (22, (200, 290), (60, 220))]
NEAREST = 30
LAYERS += [(NEAREST, (120, 180), (130, 230))]


def shot(position):
    """The RGB view and its disparity, from `position` baselines to the right of the start."""
    view, truth = np.zeros((*SIZE[::-1], 3), np.uint8), np.zeros(SIZE[::-1], np.float32)
    y, x = np.indices(truth.shape, np.float32)
    for seed, (disparity, columns, rows) in enumerate(LAYERS, 1):
        at = x + np.float32(position * disparity)
        on = (at >= columns[0]) & (at < columns[1]) & (y >= rows[0]) & (y < rows[1])
        view[on] = cv2.remap(wall(size=(480, 240), seed=seed)[0], at, y, cv2.INTER_LINEAR)[on]
        truth[on] = disparity
    return view, truth


def sliding(count, step=0.5):
    """Left, right and truth for each frame, with sensor noise."""
    rng = np.random.default_rng(0)
    for index in range(count):
        (left, truth), (right, _) = shot(index * step), shot(index * step + 1)
        noisy = ((view + rng.normal(0, 2, view.shape)).clip(0, 255) for view in (left, right))
        yield *(view.astype(np.uint8) for view in noisy), truth
