"""The rig's motion between two frames, fitted to optical flow and to the two first matches.

A rigid motion maps (x, y, disparity) projectively. With x and y from the image's centre,

    w = 1 + SCALE + TILT_X x + TILT_Y y + FORWARD d
    x before = (x - ROLL y + SHIFT_X + SLIDE_X d) / w
    y before = (y + ROLL x + SHIFT_Y + SLIDE_Y d) / w
    d before = d / w

These nine numbers absorb the focal length and the baseline, so no calibration is needed.
"""

import numpy as np
from numpy import float32

from sav_ros.images import Array
from sav_ros.kernels.compiling import loose_kernel
from sav_ros.stereo.stream.first_match import UNMATCHED

SHIFT_X, SHIFT_Y, SLIDE_X, SLIDE_Y, ROLL, SCALE, TILT_X, TILT_Y, FORWARD = range(9)

_SAMPLES, _LEAST_SAMPLES = 400, 12
_TOLERANCES = 32.0, 12.0, 5.0, 2.5, 1.5, 1.0
"""Pixels at which a sample's weight has fallen to a quarter, for each round of the fit."""
_DISPARITY_WEIGHT, _DISPARITY_TOLERANCE = 4.0, 1.0
_TEXTURE = 3
_DARK = 8


@loose_kernel
def sample(
    flow: Array, grey: Array, old_grey: Array, matched: Array, old_matched: Array
) -> tuple[Array, float]:
    """Textured, matched points as rows of x, y, d now and before, and the gain in exposure.

    `flow` and the grey images are a quarter size. The first matches are half size.
    """
    height, width = grey.shape
    step = max(int(np.sqrt(height * width / _SAMPLES)), 1)
    samples = np.empty(((height // step + 1) * (width // step + 1), 6), float32)
    gains, count, lit = np.empty(len(samples), float32), 0, 0
    for y in range(step // 2 + 1, height - 1, step):
        for x in range(step // 2 + 1, width - 1, step):
            u, v = x + flow[y, x, 0], y + flow[y, x, 1]
            if not (0 <= u <= width - 1 and 0 <= v <= height - 1):
                continue
            now, before = grey[y, x], old_grey[int(v + 0.5), int(u + 0.5)]
            if max(now, before) < 250:
                gains[lit] = (now + 1) / (before + 1)
                lit += 1
            texture = abs(np.int64(grey[y, x + 1]) - grey[y, x - 1])
            texture += abs(np.int64(grey[y + 1, x]) - grey[y - 1, x])
            disparity = matched[2 * y, 2 * x]
            if texture >= min(_TEXTURE, now // _DARK + 1) and disparity > UNMATCHED:
                centre_x, centre_y = (width - 1) / 2, (height - 1) / 2
                samples[count, 0], samples[count, 1] = 4 * (x - centre_x), 4 * (y - centre_y)
                samples[count, 3], samples[count, 4] = 4 * (u - centre_x), 4 * (v - centre_y)
                samples[count, 2] = disparity
                samples[count, 5] = old_matched[int(2 * v + 0.5), int(2 * u + 0.5)]
                count += 1
    return samples[:count], float(np.median(gains[:lit])) if lit else 1.0


@loose_kernel
def fit(samples: Array) -> Array:
    """The nine numbers, float32. With too few samples they are those of a rig at rest.

    Multiplied by w, the three equations are linear in them, so this is reweighted least squares.
    """
    count, motion = len(samples), np.zeros(9)
    if count < _LEAST_SAMPLES:
        return motion.astype(float32)
    for axis in SHIFT_X, SHIFT_Y:
        motion[axis] = np.median(samples[:, 3 + axis] - samples[:, axis])
    terms, targets = np.zeros((9, 3, count)), np.empty((3, count))
    for i in range(count):
        x, y, d = samples[i, 0], samples[i, 1], samples[i, 2]
        terms[SHIFT_X, 0, i], terms[SLIDE_X, 0, i], terms[ROLL, 0, i] = 1, d, -y
        terms[SHIFT_Y, 1, i], terms[SLIDE_Y, 1, i], terms[ROLL, 1, i] = 1, d, x
        for axis in range(3):
            before = samples[i, 3 + axis]
            terms[SCALE, axis, i], terms[FORWARD, axis, i] = -before, -before * d
            terms[TILT_X, axis, i], terms[TILT_Y, axis, i] = -before * x, -before * y
            targets[axis, i] = before - samples[i, axis]
    flat, wanted = terms.reshape(9, -1), targets.reshape(-1)
    errors, weights, system = np.empty(3 * count), np.empty(3 * count), np.empty((9, 10))
    for tolerance in _TOLERANCES:
        errors[:] = wanted
        for k in range(9):
            for i in range(3 * count):
                errors[i] -= motion[k] * flat[k, i]
        for i in range(count):
            miss = (errors[i] ** 2 + errors[count + i] ** 2) / tolerance**2
            gap = errors[2 * count + i] ** 2 / max(tolerance / 4, _DISPARITY_TOLERANCE) ** 2
            weights[i] = weights[count + i] = 1 / (1 + miss) ** 2
            weights[2 * count + i] = _DISPARITY_WEIGHT * weights[i] / (1 + gap) ** 2
        for k in range(9):
            for j in range(k, 10):
                other, total = flat[j] if j < 9 else wanted, 0.0
                for i in range(3 * count):
                    total += weights[i] * flat[k, i] * other[i]
                system[k, j] = total
                if j < 9:
                    system[j, k] = total
            # Of motions that fit alike, as they do before one plane, this takes the simplest.
            system[k, k] = system[k, k] * (1 + (1e-3 if k >= SLIDE_X else 0)) + 1e-9
        for k in range(9):
            for row in range(9):
                factor = system[row, k] / system[k, k] if row != k else 0.0
                for j in range(10):
                    system[row, j] -= factor * system[k, j]
        for k in range(9):
            motion[k] = system[k, 9] / system[k, k]
    return motion.astype(float32)
