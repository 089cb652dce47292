"""A stage's input: candidate disparities for each cell, and what speaks for and against each."""

import numpy as np
from numpy import float32, int32, uint8, uint16, uint32

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel
from sav_ros.kernels.vectors import (
    Vec,
    cast,
    clip,
    distance,
    gather,
    interleave,
    load,
    magnitude,
    mean,
    minimum,
    popcount,
    ramp,
    splat,
    sqrt,
    store,
    transpose,
    view,
    where,
)
from sav_ros.stereo.stream.layout import CLUES, COLOUR_CLUES, CONTEXT, PREVIOUS, SMOOTH

CELLS = 16
"""Cells of a row that are worked on at once."""
COLOUR, MATCH, PAST, RIGHT_COLOUR = range(4)
"""The maps of a stage's context, each four bytes a cell."""
# The first four candidates come from the cell itself, so they look at its neighbours instead.
_BESIDE = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])


@inline
def _put(planes: Array, channel: int, values: Vec) -> None:
    store(planes, channel * CELLS, cast(cast(clip(values + 0.5, 0, 255), int32), uint8))


@inline
def _squashed(offset: Vec, knee: float, size: float) -> Vec:
    """128 +- size: fine steps near 0, and no limit on the offset."""
    return offset * size / (magnitude(offset) + knee) + 128


@inline
def _byte(words: Vec, index: int) -> Vec:
    return cast(view(words >> 8 * index & 255, int32), float32)


@inline
def difference(a: Vec, b: Vec) -> Vec:
    """The summed distances between the four bytes of two words."""
    gaps = view(distance(view(a, uint8), view(b, uint8)), uint32)
    gaps = (gaps & 0xFF00FF) + (gaps >> 8 & 0xFF00FF)
    return cast(view((gaps & 0xFFFF) + (gaps >> 16), int32), float32)


@inline
def _unlike(a: Vec, b: Vec) -> Vec:
    gap = difference(a, b)
    return gap * 190 / (gap + 40) + 64


@inline
def _whole(position: Vec, size: int) -> Vec:
    """The nearest index within 0..size-1."""
    return cast(clip(position + 0.5, 0, size - 1), int32)


@inline
def row_at(maps: Array, row: int, x: int, width: int) -> Vec:
    """`CELLS` values of a flat row from `x` on, repeating the row's ends beyond them."""
    if 0 <= x <= width - CELLS:
        return load(maps, row * width + x, CELLS)
    return gather(maps, clip(ramp(int32, CELLS) + x, 0, width - 1) + row * width, maps.dtype)


@inline
def _volume_costs(volume: Array, y: int, x: int, span: int, index: Vec) -> tuple[Vec, Vec]:
    """The first match's cost and excess at a fractional index, over span x span of its cells."""
    _, width, depth = volume.shape
    whole = cast(index, int32)
    part = index - cast(whole, float32)
    cost = excess = splat(0, float32, CELLS)
    for row in range(span * y, span * y + span):
        for column in range(span * x, span * x + span):
            cells = ramp(int32, CELLS) * (span * depth) + (row * width + column) * depth
            both = gather(volume, cells + whole, uint32)
            cost = cost + _byte(both, 0) + part * (_byte(both, 2) - _byte(both, 0))
            excess = excess + _byte(both, 1) + part * (_byte(both, 3) - _byte(both, 1))
    return cost * (2.5 / span**2), excess * (1 / span**2)


@inline
def _patches(detail: Array, y: int, x: int, half_steps: int) -> Vec:
    """The 2 x 2 pixels of each cell as one word, taken `half_steps` half pixels to the right."""
    width = detail.shape[1]
    near = 2 * y * width + 2 * x + half_steps // 2
    far, last = near + half_steps % 2, detail.size - 2 * CELLS
    top = mean(load(detail, near, 32), load(detail, far, 32))
    low = mean(load(detail, min(near + width, last), 32), load(detail, min(far + width, last), 32))
    return view(interleave(view(top, uint16), view(low, uint16)), uint32)


@inline
def _right_patches(patches: Array, step: Vec) -> Vec:
    return gather(patches, (step & 3) * patches.shape[1] + (step >> 2), uint32)


@inline
def _fine_context(planes: Array, at: int, own: Vec, patches: Array, position: Vec) -> None:
    """The cell's own pixels, and a Lucas-Kanade step from the first candidate with its weight."""
    last = 4 * patches.shape[1] - 1
    step = _whole(position * 4, last)
    before = _right_patches(patches, clip(step - 1, 0, last))
    after = _right_patches(patches, minimum(step + 1, last))
    rest = (position * 4 - cast(step, float32)) * 0.5 + 0.5
    pull = weight = splat(0, float32, CELLS)
    for i in range(4):
        _put(planes, at + i, _byte(own, i) * 2 - 128)
        slope = _byte(after, i) - _byte(before, i)
        pull = pull + slope * (_byte(before, i) + slope * rest - _byte(own, i))
        weight = weight + slope * slope
    _put(planes, at + 4, pull * 96 / (weight + 40) + 128)
    _put(planes, at + 5, sqrt(sqrt(weight)) * 32)


@inline
def _claim(sources: Array, y: int, stride: int, claims: Array) -> None:
    """The current estimate as the right camera would see it; very far where it leaves a gap."""
    width = sources.shape[2]
    claims[:] = -1e6
    for x in range(width):
        disparity = sources[SMOOTH, y, x]
        # Two cells each, so that a receding surface leaves no cracks.
        target = int(float32(x + 1) - disparity * float32(1 / stride))
        if 0 < target <= width:
            claims[target] = max(claims[target], disparity)
            claims[target + 1] = max(claims[target + 1], disparity)


@kernel
def describe(
    start: int, stop: int, stride: int, taps: Array, remembers: bool, first: int, count: int,
    sources: Array, context: Array, carried: Array, volume: Array, left_census: Array,
    right_census: Array, left_detail: Array, right_detail: Array, candidates: Array, out: Array,
) -> None:  # fmt: skip
    """Fill rows of `candidates`, K x h x w, and of `out`, h x w x channels.

    Coarse stages read their costs from the first match's volume. The half-size stage compares the
    images afresh, census and bare pixels, which tells where an edge lies.
    """
    height, width, channels = out.shape
    fine, span, knee = stride == 2, stride // 4, 2 + stride / 2
    shared = (COLOUR_CLUES + CLUES) * len(taps)
    planes = np.empty((shared + CONTEXT, CELLS), uint8)
    claims, patches = np.empty(width + 2, float32), np.empty((4, width), uint32)
    zoom = height // carried.shape[0] - 1
    for y in range(start, stop):
        _claim(sources, y, stride, claims)
        if fine:
            for x in range(0, width, CELLS):
                for phase in range(4):
                    store(patches, phase * width + x, _patches(right_detail, y, x, phase))
        for block in range(0, width, CELLS):
            x = min(block, width - CELLS)
            cell, columns = y * width + x, ramp(float32, CELLS) + x
            base = load(sources, SMOOTH * height * width + cell, CELLS)
            own, colour = _patches(left_detail, y, x, 0), load(context, cell, CELLS)
            for k in range(len(taps)):
                source = taps[k, 0] if remembers or taps[k, 0] != PREVIOUS else SMOOTH
                row = source * height + min(max(y + taps[k, 1], 0), height - 1)
                disparity = row_at(sources, row, x + taps[k, 2], width)
                store(candidates, k * height * width + cell, disparity)
                position = columns - disparity * (1 / stride)
                match = _whole(position, width)
                if fine:
                    bits = gather(right_census, match + y * width, uint32)
                    bits = popcount(bits ^ load(left_census, cell, CELLS))
                    cost = cast(view(bits, int32), float32) * 11
                    other = _right_patches(patches, _whole(position * 4, 4 * width))
                    second = sqrt(difference(own, other)) * 22
                else:
                    index = clip(disparity * 0.5 - first, 0, count - 1)
                    cost, second = _volume_costs(volume, y, x, span, index)
                seen = (position > -0.5) & (position < width - 0.5)
                cover = _squashed(gather(claims, match + 1, float32) - disparity, 2 * knee, 80)
                channel = COLOUR_CLUES * len(taps) + CLUES * k
                _put(planes, channel, _squashed(disparity - base, knee, 127))
                _put(planes, channel + 1, where(seen, cost, 128))
                _put(planes, channel + 2, where(seen, second, 128))
                _put(planes, channel + 3, where(seen, cover, 255))
                v, u = (_BESIDE[k, 0], _BESIDE[k, 1]) if k < 4 else (taps[k, 1], taps[k, 2])
                origin = row_at(context, min(max(y + v, 0), height - 1), x + u, width)
                there = gather(context, match + (RIGHT_COLOUR * height + y) * width, uint32)
                _put(planes, COLOUR_CLUES * k, _unlike(colour, origin))
                _put(planes, COLOUR_CLUES * k + 1, where(seen, _unlike(colour, there), 128))
            channel = shared
            for kind, used in (COLOUR, 3), (MATCH, 4), (PAST, 3):
                words = load(context, kind * height * width + cell, CELLS)
                for i in range(used):
                    store(planes, channel * CELLS, cast(words >> 8 * i, uint8))
                    channel += 1
            if fine:
                _fine_context(planes, channel, own, patches, columns - base * 0.5)
            else:
                index = base * 0.5 - first
                for side in range(2):
                    beside = clip(index + (2 * side - 1), 0, count - 1)
                    cost, second = _volume_costs(volume, y, x, span, beside)
                    _put(planes, channel + 2 * side, cost)
                    _put(planes, channel + 2 * side + 1, second)
                # A match at either end of the range may really lie beyond it.
                _put(planes, channel + 4, 128 + clip(2 - index, 0, 2) * 60)
                _put(planes, channel + 5, 128 + clip(index + (4 - count), 0, 3) * 40)
            for channel in range(0, len(planes), 16):
                transpose(planes, channel * CELLS, CELLS, out, cell * channels + channel, channels)
            for column in range(x, x + CELLS):
                held = ((y >> zoom) * carried.shape[1] + (column >> zoom)) * carried.shape[2]
                to = (y * width + column) * channels + len(planes)
                for i in range(0, carried.shape[2], 16):
                    store(out, to + i, load(carried, held + i, 16))
