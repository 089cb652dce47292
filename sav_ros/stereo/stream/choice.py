"""From a stage's scores to disparity: the choice among candidates, and temporal upsampling."""

import numpy as np
from numpy import float32, int32, uint8

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel
from sav_ros.kernels.vectors import (
    Vec,
    cast,
    interleave,
    load,
    magnitude,
    maximum,
    minimum,
    pick,
    splat,
    store,
    transpose,
    view,
    where,
)
from sav_ros.stereo.stream.evidence import CELLS, row_at
from sav_ros.stereo.stream.layout import (
    CONFIDENCE,
    OUTPUT_STEP,
    SCORES,
    UPSAMPLING,
    UPSAMPLING_WINDOW,
    ZERO,
)  # fmt: skip

_FOUR_PLANES = 4 * CELLS


@inline
def _unpack(scores: Array, cell: int, planes: Array) -> None:
    for channel in range(0, len(planes), 16):
        transpose(scores, cell * SCORES + channel, SCORES, planes, channel * CELLS, CELLS)


@inline
def _counts(planes: Array, channel: int) -> Vec:
    return cast(load(planes, channel * CELLS, CELLS), int32)


@inline
def _weight(counts: Vec) -> Vec:
    """2 ** (counts / 8) to within 6%, by writing the counts into a float's exponent."""
    return view((counts << 20) + (127 << 23), float32)


@inline
def _blend(candidates: Array, at: int, step: int, logits: Array, count: int, window: float) -> Vec:
    """The softmax mean of the candidates on the likeliest surface, so that edges stay steps.

    Several candidates often share a surface, so the best one's is weighed against the best rival's.
    """
    best = rival = load(candidates, at, CELLS)
    top = second = splat(-1, int32, CELLS)
    for k in range(count):
        best = where(_counts(logits, k) > top, load(candidates, at + k * step, CELLS), best)
        top = maximum(top, _counts(logits, k))
    for k in range(count):
        value = load(candidates, at + k * step, CELLS)
        better = (magnitude(value - best) >= window) & (_counts(logits, k) > second)
        rival, second = where(better, value, rival), where(better, _counts(logits, k), second)
    total = mass = rival_total = rival_mass = splat(0, float32, CELLS)
    for k in range(count):
        value, weight = load(candidates, at + k * step, CELLS), _weight(_counts(logits, k) - top)
        near = magnitude(value - best) < window
        own, other = where(near, weight, 0), where(magnitude(value - rival) < window, weight, 0)
        total, mass = total + own * value, mass + own
        rival_total, rival_mass = rival_total + other * value, rival_mass + other
    return where(rival_mass > mass, rival_total, total) / maximum(mass, rival_mass)


@kernel
def choose(
    start: int, stop: int, scores: Array, candidates: Array, window: float, reach: float, out: Array
) -> None:
    """Fill rows of `out`, h x w, with the blend of each cell's candidates plus its residual."""
    count, height, width = candidates.shape
    planes = np.empty((16 if count < 16 else SCORES, CELLS), uint8)
    for y in range(start, stop):
        for block in range(0, width, CELLS):
            cell = y * width + min(block, width - CELLS)
            _unpack(scores, cell, planes)
            residual = cast(_counts(planes, count) - ZERO, float32) * (OUTPUT_STEP * reach)
            blended = _blend(candidates, cell, height * width, planes, count, window)
            store(out, cell, blended + residual)


@inline
def _pixel(
    half: Array, y: int, x: int, corner: int, past: Vec, planes: Array, values: Array, logits: Array
) -> tuple[Vec, Vec]:
    """Disparity and confidence of one of the four pixels of each cell."""
    height, width = half.shape
    row, column = min(max(y + corner // 2 * 2 - 1, 0), height - 1), x + corner % 2 * 2 - 1
    store(values, 0, row_at(half, y, x, width))
    store(values, CELLS, row_at(half, y, column, width))
    store(values, 2 * CELLS, row_at(half, row, x, width))
    store(values, 3 * CELLS, row_at(half, row, column, width))
    store(values, 4 * CELLS, past)
    store(logits, CELLS, load(planes, (UPSAMPLING + 4 * corner) * CELLS, _FOUR_PLANES))
    confidence = 255 / (_weight(ZERO - _counts(planes, CONFIDENCE + corner)) + 1) + 0.5
    disparity = _blend(values, 0, CELLS, logits, 5, UPSAMPLING_WINDOW)
    return disparity, cast(cast(confidence, int32), uint8)


@kernel
def upsample(
    start: int, stop: int, scores: Array, half: Array, previous: Array, remembers: bool,
    disparity: Array, confidence: Array,
) -> None:  # fmt: skip
    """Make each full-size pixel a convex blend of its four nearest cells and of the last frame."""
    width = half.shape[1]
    planes, values = np.empty((SCORES, CELLS), uint8), np.empty((5, CELLS), float32)
    logits = np.full((5, CELLS), ZERO, uint8)
    for y in range(start, stop):
        for x in range(0, width, CELLS):
            _unpack(scores, y * width + x, planes)
            for low in range(2):
                at = (2 * y + low) * 2 * width + 2 * x
                even = odd = load(half, y * width + x, CELLS)
                if remembers:
                    a, b = load(previous, at, CELLS), load(previous, at + CELLS, CELLS)
                    even, odd = pick(a, b, 0, 2), pick(a, b, 1, 2)
                even, even_trust = _pixel(half, y, x, 2 * low, even, planes, values, logits)
                odd, odd_trust = _pixel(half, y, x, 2 * low + 1, odd, planes, values, logits)
                store(disparity, at, interleave(even, odd))
                store(confidence, at, interleave(even_trust, odd_trust))


@kernel
def pool(fine: Array, out: Array, window: float) -> None:
    """Halve disparity maps by the median of 2 x 2, taking the farther middle value at an edge."""
    width = out.shape[-1]
    for y in range(out.size // width):
        for block in range(0, width, CELLS):
            x = min(block, width - CELLS)
            top, low = 4 * y * width + 2 * x, (4 * y + 2) * width + 2 * x
            a, b = load(fine, top, CELLS), load(fine, top + CELLS, CELLS)
            c, d = load(fine, low, CELLS), load(fine, low + CELLS, CELLS)
            a, b, c, d = pick(a, b, 0, 2), pick(a, b, 1, 2), pick(c, d, 0, 2), pick(c, d, 1, 2)
            p, q = maximum(minimum(a, b), minimum(c, d)), minimum(maximum(a, b), maximum(c, d))
            middle = where(magnitude(p - q) < window, (p + q) * 0.5, minimum(p, q))
            store(out, y * width + x, middle)
