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
from sav_ros.kernels.compiling import inline, loose_kernel
from sav_ros.kernels.vectors import Vec, load, splat, total
from sav_ros.stereo.stream.cells import to_floats
from sav_ros.stereo.stream.first_match import UNMATCHED

SHIFT_X, SHIFT_Y, SLIDE_X, SLIDE_Y, ROLL, SCALE, TILT_X, TILT_Y, FORWARD = range(9)

_SAMPLES, _LEAST_SAMPLES = 400, 12
_ROUGH, _FINE = np.array([32.0, 12.0, 5.0, 2.5]), np.array([1.5, 0.7])
"""Pixels at which a sample's weight has fallen to a quarter, for each round of a fit."""
_PATCH, _STEPS, _DAMPING = 8, 2, 60
_DISPARITY_WEIGHT, _DISPARITY_TOLERANCE = 4.0, 1.0
_RIDGE = 1e-4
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
def estimate(samples: Array, detail: Array, old_detail: Array, old_matched: Array) -> Array:
    """The nine numbers, float32. With too few samples they are those of a rig at rest.

    The flow is too coarse to keep depth from lagging, so a first fit only tells where to align
    small patches of the half-size images.
    """
    motion = np.zeros(9)
    if len(samples) >= _LEAST_SAMPLES:
        for axis in SHIFT_X, SHIFT_Y:
            motion[axis] = np.median(samples[:, 3 + axis] - samples[:, axis])
        fit(samples, _ROUGH, motion)
        aligned = align(samples, motion, detail, old_detail, old_matched)
        if len(aligned) >= _LEAST_SAMPLES:
            fit(aligned, _FINE, motion)
    return motion.astype(float32)


@inline
def _row(image: Array, at: int) -> Vec:
    return to_floats(load(image, at, _PATCH))


@inline
def _step(detail: Array, corner: int, old_detail: Array, u: float, v: float) -> tuple[float, float]:
    """A damped Lucas-Kanade step for the patch at `corner`, now thought to have been at (u, v)."""
    width, column, row = detail.shape[1], int(u), int(v)
    xx = xy = yy = xe = ye = splat(0, float32, _PATCH)
    for i in range(_PATCH):
        at, old = corner + i * width, (row + i) * width + column
        across = (_row(detail, at + 1) - _row(detail, at - 1)) * 0.5
        down = (_row(detail, at + width) - _row(detail, at - width)) * 0.5
        left = _row(old_detail, old) * (row + 1 - v) + _row(old_detail, old + width) * (v - row)
        right = _row(old_detail, old + 1) * (row + 1 - v) + _row(old_detail, old + width + 1) * (
            v - row
        )
        error = _row(detail, at) - (left + (right - left) * (u - column))
        xx, xy, yy = xx + across * across, xy + across * down, yy + down * down
        xe, ye = xe + across * error, ye + down * error
    a, b, c = total(xx) + _DAMPING, total(xy), total(yy) + _DAMPING
    p, q = total(xe), total(ye)
    return (c * p - b * q) / (a * c - b * b), (a * q - b * p) / (a * c - b * b)


@loose_kernel
def align(
    samples: Array, motion: Array, detail: Array, old_detail: Array, old_matched: Array
) -> Array:
    """The samples whose patches lie in both images, each with where its patch really was."""
    (height, width), out, count = detail.shape, np.empty_like(samples), 0
    last_x, last_y = width - _PATCH - 1, height - _PATCH - 1
    # From the image's centre to the corner of a patch about it.
    to_x, to_y = (width - _PATCH) / 2, (height - _PATCH) / 2
    for i in range(len(samples)):
        x, y, d = samples[i, 0], samples[i, 1], samples[i, 2]
        w = 1 + motion[SCALE] + motion[TILT_X] * x + motion[TILT_Y] * y + motion[FORWARD] * d
        w = 2 * max(w, 0.25)
        u = (x - motion[ROLL] * y + motion[SHIFT_X] + motion[SLIDE_X] * d) / w + to_x
        v = (y + motion[ROLL] * x + motion[SHIFT_Y] + motion[SLIDE_Y] * d) / w + to_y
        column, row = int(x / 2 + to_x), int(y / 2 + to_y)
        inside = 1 <= column <= last_x and 1 <= row <= last_y
        for step in range(_STEPS + 1):
            inside = inside and 0 <= u <= last_x and 0 <= v <= last_y
            if inside and step < _STEPS:
                across, down = _step(detail, row * width + column, old_detail, u, v)
                u, v = u + across, v + down
        if inside:
            out[count, 0], out[count, 1], out[count, 2] = x, y, d
            out[count, 3], out[count, 4] = 2 * (u - to_x), 2 * (v - to_y)
            # The same place in the patch as the sample's own disparity came from.
            column, row, right, low = (
                int(u) + _PATCH // 2 - 1,
                int(v) + _PATCH // 2 - 1,
                u % 1,
                v % 1,
            )
            upper = old_matched[row, column] * (1 - right) + old_matched[row, column + 1] * right
            lower = (
                old_matched[row + 1, column] * (1 - right)
                + old_matched[row + 1, column + 1] * right
            )
            out[count, 5] = upper * (1 - low) + lower * low
            count += 1
    return out[:count]


@loose_kernel
def fit(samples: Array, tolerances: Array, motion: Array) -> None:
    """Improve `motion` by reweighted least squares: times w, the equations are linear in it."""
    count = len(samples)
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
    for tolerance in tolerances:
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
                other, product = flat[j] if j < 9 else wanted, 0.0
                for i in range(3 * count):
                    product += weights[i] * flat[k, i] * other[i]
                system[k, j] = product
                if j < 9:
                    system[j, k] = product
            # Of motions that fit alike, as they do before one plane, this takes the simplest.
            system[k, k] = system[k, k] * (1 + (_RIDGE if k >= SLIDE_X else 0)) + 1e-9
        for k in range(9):
            for row in range(9):
                factor = system[row, k] / system[k, k] if row != k else 0.0
                for j in range(10):
                    system[row, j] -= factor * system[k, j]
        for k in range(9):
            motion[k] = system[k, 9] / system[k, k]
