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
    splat,
    store,
    transpose,
    view,
    where,
)
from sav_ros.stereo.stream.cells import CELLS, even_and_odd, row_at, to_bytes
from sav_ros.stereo.stream.evidence import SKIPPED
from sav_ros.stereo.stream.layout import (
    COARSE,
    CONFIDENCE,
    OUTPUT_STEP,
    SCORES,
    SMOOTH,
    UPSAMPLING,
    UPSAMPLING_WINDOW,
    ZERO,
)  # fmt: skip
from sav_ros.stereo.stream.memory import Maps

EDGE_GAP = 1.0
"""Pixels between a map's smooth and stepped enlargements that show an edge."""
_SAME_SURFACE = 2.0
_NOISE, _GUESS_NOISE = 1.0, 3.0
"""The change in pixels from which none is held back: if sure, if not."""
_PIXELS, _FOUR_PLANES = 2 * CELLS, 4 * CELLS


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
def choose(scores: Array, candidates: Array, window: float, reach: float, out: Array) -> None:
    """Fill `out` with the blend of each cell's candidates, K x cells, plus its residual."""
    count, cells = candidates.shape
    planes = np.empty((16 if count < 16 else SCORES, CELLS), uint8)
    for block in range(0, cells, CELLS):
        cell = min(block, cells - CELLS)
        _unpack(scores, cell, planes)
        residual = cast(_counts(planes, count) - ZERO, float32) * (OUTPUT_STEP * reach)
        store(out, cell, _blend(candidates, cell, cells, planes, count, window) + residual)


@inline
def interpolated(smooth: Vec, coarse: Vec) -> Vec:
    """A coarser stage's result with no finer stage: smooth on a surface, and a step at an edge."""
    return where(magnitude(smooth - coarse) < EDGE_GAP, smooth, coarse)


@kernel
def scatter(top: int, slots: Array, chosen: Array, sources: Array, half: Array) -> None:
    """Fill `half`, the rows of `slots`, with the last stage's choices or else the coarser one's."""
    _, height, width = sources.shape
    for y in range(len(slots)):
        for block in range(slots.shape[1]):
            x = block * CELLS
            if slots[y, block] == SKIPPED:
                smooth = load(sources, (SMOOTH * height + top + y) * width + x, CELLS)
                coarse = load(sources, (COARSE * height + top + y) * width + x, CELLS)
                store(half, y * width + x, interpolated(smooth, coarse))
            else:
                store(half, y * width + x, load(chosen, slots[y, block], CELLS))


@inline
def _chance(logits: Vec) -> Vec:
    return to_bytes(255 / (_weight(ZERO - logits) + 1))


@inline
def _refined_pixel(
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
    disparity = _blend(values, 0, CELLS, logits, 5, UPSAMPLING_WINDOW)
    return disparity, _chance(_counts(planes, CONFIDENCE + corner))


@inline
def _smooth_pixel(half: Array, y: int, x: int, corner: int) -> Vec:
    """One of the four pixels of each cell, on the slope towards its neighbours."""
    height, width = half.shape
    row, column = min(max(y + corner // 2 * 2 - 1, 0), height - 1), x + corner % 2 * 2 - 1
    own = row_at(half, y, x, width)
    across, down = row_at(half, y, column, width) - own, row_at(half, row, x, width) - own
    across = where(magnitude(across) < UPSAMPLING_WINDOW, across, 0)
    return own + (across + where(magnitude(down) < UPSAMPLING_WINDOW, down, 0)) * 0.25


@inline
def _held_back(change: Vec, confidence: Vec) -> Vec:
    """The share of a change that is taken for noise: none of a step, so that nothing trails."""
    size = change * where(confidence < ZERO, splat(1 / _GUESS_NOISE, float32, _PIXELS), 1 / _NOISE)
    return maximum(1 - size * size, 0)


@kernel
def upsample(
    start: int, stop: int, top: int, slots: Array, scores: Array, half: Array, smooth_logits: Array,
    remembers: bool, hold: float, past: Maps, out: Maps,
) -> None:  # fmt: skip
    """Fill the full-size maps for those rows of `half`, whose first row is the image's `top`.

    A refined pixel is a convex blend of its four nearest cells and of the last frame.
    Up to the share `hold` of a small change is held back.

    Agreeing with the last frame is no evidence, since that frame may have guessed. So a pixel's
    confidence stays under the ceiling that memory carries for it, which a new guess can only lower.
    """
    width = half.shape[1]
    planes, values = np.empty((SCORES, CELLS), uint8), np.empty((5, CELLS), float32)
    logits = np.full((5, CELLS), ZERO, uint8)
    for y in range(start, stop):
        for x in range(0, width, CELLS):
            slot = slots[y, x // CELLS]
            if slot != SKIPPED:
                _unpack(scores, slot, planes)
            for low in range(2):
                at = (2 * (top + y) + low) * 2 * width + 2 * x
                if slot == SKIPPED:
                    even, odd = (
                        _smooth_pixel(half, y, x, 2 * low),
                        _smooth_pixel(half, y, x, 2 * low + 1),
                    )
                    counts = load(smooth_logits, (top + y) * width + x, CELLS)
                    even_trust = odd_trust = _chance(cast(counts, int32))
                else:
                    even = odd = load(half, y * width + x, CELLS)
                    if remembers:
                        even, odd = even_and_odd(past.disparity, at)
                    even, even_trust = _refined_pixel(
                        half, y, x, 2 * low, even, planes, values, logits
                    )
                    odd, odd_trust = _refined_pixel(
                        half, y, x, 2 * low + 1, odd, planes, values, logits
                    )
                disparity = interleave(even, odd)
                ceiling = confidence = interleave(even_trust, odd_trust)
                if remembers:
                    earned = load(past.ceiling, at, _PIXELS)
                    change = disparity - load(past.disparity, at, _PIXELS)
                    same = magnitude(change) < _SAME_SURFACE
                    ceiling = where(same & (earned < 255), earned, minimum(earned, confidence))
                    disparity = disparity - change * _held_back(change, confidence) * hold
                store(out.disparity, at, disparity)
                store(out.ceiling, at, ceiling)
                store(out.confidence, at, minimum(confidence, ceiling))


@kernel
def pool(fine: Array, out: Array, window: float) -> None:
    """Halve a disparity map by the median of 2 x 2, taking the farther middle value at an edge."""
    height, width = out.shape
    for y in range(height):
        for block in range(0, width, CELLS):
            x = min(block, width - CELLS)
            top, low = 4 * y * width + 2 * x, (4 * y + 2) * width + 2 * x
            (a, b), (c, d) = even_and_odd(fine, top), even_and_odd(fine, low)
            p, q = maximum(minimum(a, b), minimum(c, d)), minimum(maximum(a, b), maximum(c, d))
            middle = where(magnitude(p - q) < window, (p + q) * 0.5, minimum(p, q))
            store(out, y * width + x, middle)


@kernel
def pool_sources(
    start: int, stop: int, first: int, end: int, fine: Array, out: Array, window: float
) -> None:
    """`pool` those rows of the maps from `first` up to `end`."""
    for source in range(first, end):
        pool(fine[source, start:stop], out[source, start // 2 : stop // 2], window)


@kernel
def enlarge(start: int, stop: int, top: int, chosen: Array, sources: Array) -> None:
    """Double rows of `chosen`, which starts at the row `top`, into the next stage's sources."""
    (rows, width), height = chosen.shape, sources.shape[1]
    mixed = np.empty(width + 2, float32)
    for y in range(2 * start, 2 * stop):
        own, other = chosen[y // 2], chosen[min(max(y // 2 + y % 2 * 2 - 1, 0), rows - 1)]
        for x in range(width):
            mixed[x + 1] = float32(0.75) * own[x] + float32(0.25) * other[x]
        mixed[0], mixed[-1] = mixed[1], mixed[-2]
        for block in range(0, width, CELLS):
            x = min(block, width - CELLS)
            at, middle = (2 * top + y) * 2 * width + 2 * x, load(mixed, x + 1, CELLS) * 0.75
            even, odd = load(mixed, x, CELLS) * 0.25, load(mixed, x + 2, CELLS) * 0.25
            store(
                sources, SMOOTH * height * 2 * width + at, interleave(middle + even, middle + odd)
            )
            stepped = load(own, x, CELLS)
            store(sources, COARSE * height * 2 * width + at, interleave(stepped, stepped))
