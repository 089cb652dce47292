"""A stage's input: candidate disparities for each cell, and what speaks for and against each.

The factors below turn each clue into a byte. Stored weights depend on every one of them.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint8, uint16, uint32

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel
from sav_ros.kernels.vectors import (
    Vec,
    cast,
    clip,
    gather,
    interleave,
    item,
    load,
    magnitude,
    maximum,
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
from sav_ros.stereo.stream.cells import (
    CELLS,
    byte_of,
    difference,
    even_and_odd,
    nearest,
    row_at,
    to_bytes,
)
from sav_ros.stereo.stream.layout import CONTEXT, PIXELS, PREVIOUS, SMOOTH, ZERO

COLOUR, MATCH, PAST, RIGHT_COLOUR = range(4)
"""The maps of a stage's context, each four bytes a cell."""
SKIPPED = -1
"""The slot of a block that a stage leaves out."""

_OFFSET_SPAN, _COVER_SPAN, _UNSEEN = 127, 80, 255
_SUMMED_COST_GAIN, _CENSUS_GAIN, _PIXEL_GAIN = 2.5, 11, 22
_ALIKE, _UNLIKE_SPAN, _UNLIKE_KNEE = 64, 190, 40
_STEP_GAIN, _STEP_DAMPING, _TEXTURE_GAIN = 96, 40, 32
# How many indices from each end of the range count as near it, and the counts for each.
_LOW_END, _LOW_END_GAIN, _HIGH_END, _HIGH_END_GAIN = 2, 60, 3, 40
_PAIRS = 2 * CELLS
_PHASES = 4
"""The right image is read at this many places a cell: every half pixel."""


class Inputs(NamedTuple):
    """All that one stage's evidence is drawn from. Its maps have h x w cells."""

    stride: int
    taps: Array
    """`Stage.table`."""
    context_channel: int
    unread: int
    remembers: bool
    sources: Array
    """float32, sources x h x w."""
    context: Array
    """uint32, 4 x h x w."""
    carried: Array
    """Features, at this stage's size or half of it."""
    surroundings: Array
    """uint8, channels x h x w: the first stage's leading channels."""
    first: int
    indices: int
    volume: Array
    winner: Array
    """This and the three before it are `SemiGlobalMatch`'s."""
    left_census: Array
    right_census: Array
    left_detail: Array
    """2h x 2w."""
    right_detail: Array


@inline
def _put(planes: Array, channel: int, values: Vec) -> None:
    store(planes, channel * CELLS, to_bytes(values))


@inline
def _squashed(offset: Vec, knee: float, span: float) -> Vec:
    """ZERO +- span: fine steps near 0, and no limit on the offset."""
    return offset * span / (magnitude(offset) + knee) + ZERO


@inline
def _unlike(a: Vec, b: Vec) -> Vec:
    gap = difference(a, b)
    return gap * _UNLIKE_SPAN / (gap + _UNLIKE_KNEE) + _ALIKE


@inline
def _volume_costs(volume: Array, y: int, x: int, span: int, index: Vec) -> tuple[Vec, Vec]:
    """The first match's cost and excess at a fractional index, over span x span of its cells."""
    _, width, depth = volume.shape
    whole = cast(index, int32)
    part = index - cast(whole, float32)
    costs = excesses = splat(0, uint32, CELLS)  # each holds two sums: at the index, and above it
    for row in range(span * y, span * y + span):
        for column in range(span * x, span * x + span):
            cells = ramp(int32, CELLS) * (span * depth) + (row * width + column) * depth
            both = gather(volume, cells + whole, uint32)
            costs, excesses = costs + (both & 0xFF00FF), excesses + (both >> 8 & 0xFF00FF)
    cost, excess = _between(costs, part), _between(excesses, part)
    return cost * (_SUMMED_COST_GAIN / span**2), excess * (1 / span**2)


@inline
def _between(pairs: Vec, part: Vec) -> Vec:
    low, high = cast(view(pairs & 0xFFFF, int32), float32), cast(view(pairs >> 16, int32), float32)
    return low + part * (high - low)


@inline
def _patches(detail: Array, y: int, x: int, phase: int) -> Vec:
    """The 2 x 2 pixels of each cell as one word, taken `phase` half pixels to the right."""
    width = detail.shape[1]
    near = 2 * y * width + 2 * x + phase // 2
    far, last = near + phase % 2, detail.size - _PAIRS
    top = mean(load(detail, near, _PAIRS), load(detail, far, _PAIRS))
    near, far = min(near + width, last), min(far + width, last)
    low = mean(load(detail, near, _PAIRS), load(detail, far, _PAIRS))
    return view(interleave(view(top, uint16), view(low, uint16)), uint32)


@inline
def _right_patches(patches: Array, step: Vec) -> Vec:
    return gather(patches, (step & 3) * patches.shape[1] + (step >> 2), uint32)


@inline
def _put_pixels(planes: Array, channel: int, own: Vec, patches: Array, position: Vec) -> None:
    """The cell's own pixels, and a Lucas-Kanade step from the first candidate with its weight."""
    steps = _PHASES * patches.shape[1]
    step = nearest(position * _PHASES, steps)
    before = _right_patches(patches, clip(step - 1, 0, steps - 1))
    after = _right_patches(patches, minimum(step + 1, steps - 1))
    rest = (position * _PHASES - cast(step, float32)) * 0.5 + 0.5
    pull = weight = splat(0, float32, CELLS)
    for i in range(4):
        _put(planes, channel + i, byte_of(own, i) * 2 - ZERO)
        slope = byte_of(after, i) - byte_of(before, i)
        pull = pull + slope * (byte_of(before, i) + slope * rest - byte_of(own, i))
        weight = weight + slope * slope
    _put(planes, channel + 4, pull * _STEP_GAIN / (weight + _STEP_DAMPING) + ZERO)
    _put(planes, channel + 5, sqrt(sqrt(weight)) * _TEXTURE_GAIN)


@inline
def _put_neighbouring_costs(
    planes: Array, channel: int, inputs: Inputs, y: int, x: int, base: Vec
) -> None:
    """The costs a step either side of the first candidate, and how near the range's ends it is."""
    index, last = base * 0.5 - inputs.first, inputs.indices - 1
    for side in range(2):
        beside = clip(index + (2 * side - 1), 0, last)
        cost, excess = _volume_costs(inputs.volume, y, x, inputs.stride // 4, beside)
        _put(planes, channel + 2 * side, cost)
        _put(planes, channel + 2 * side + 1, excess)
    # A match at either end of the range may really lie beyond it.
    _put(planes, channel + 4, clip(_LOW_END - index, 0, _LOW_END) * _LOW_END_GAIN + ZERO)
    _put(
        planes, channel + 5, clip(index + (_HIGH_END - last), 0, _HIGH_END) * _HIGH_END_GAIN + ZERO
    )


@inline
def _claim(sources: Array, y: int, stride: int, bids: Array, claims: Array) -> None:
    """The current estimate as the right camera would see it; very far where it leaves a gap."""
    width = sources.shape[2]
    bids[:] = -1e6
    for x in range(width):
        disparity = item(sources, (SMOOTH * sources.shape[1] + y) * width + x)
        target = int(float32(x + 1) - disparity * float32(1 / stride))
        if 0 < target <= width:
            bids[np.uint64(target)] = max(bids[np.uint64(target)], disparity)
    # Two cells each, so that a receding surface leaves no cracks.
    for block in range(0, width, CELLS):
        x = min(block, width - CELLS)
        store(claims, x, maximum(load(bids, x, CELLS), load(bids, x + 1, CELLS)))


@inline
def _put_candidate(
    planes: Array, inputs: Inputs, k: int, y: int, x: int, claims: Array, patches: Array, own: Vec
) -> Vec:
    """Write the clues of tap `k` for a block, and return its disparities."""
    taps, context, stride = inputs.taps, inputs.context, inputs.stride
    _, height, width = inputs.sources.shape
    cell, knee = y * width + x, 2 + stride / 2
    source = taps[k, 0] if inputs.remembers or taps[k, 0] != PREVIOUS else SMOOTH
    row, look_row = min(max(y + taps[k, 1], 0), height - 1), min(max(y + taps[k, 3], 0), height - 1)
    disparity = row_at(inputs.sources, source * height + row, x + taps[k, 2], width)
    position = ramp(float32, CELLS) + x - disparity * (1 / stride)
    match, seen = nearest(position, width), (position > -0.5) & (position < width - 0.5)
    if stride == 2:
        # The images are compared afresh, census and bare pixels, which tells where an edge lies.
        bits = gather(inputs.right_census, match + y * width, uint32)
        bits = popcount(bits ^ load(inputs.left_census, cell, CELLS))
        cost = cast(view(bits, int32), float32) * _CENSUS_GAIN
        other = _right_patches(patches, nearest(position * _PHASES, _PHASES * width))
        second = sqrt(difference(own, other)) * _PIXEL_GAIN
    else:
        index = clip(disparity * 0.5 - inputs.first, 0, inputs.indices - 1)
        cost, second = _volume_costs(inputs.volume, y, x, stride // 4, index)
    base = load(inputs.sources, SMOOTH * height * width + cell, CELLS)
    cover = _squashed(gather(claims, match, float32) - disparity, 2 * knee, _COVER_SPAN)
    colour = load(context, COLOUR * height * width + cell, CELLS)
    origin = row_at(context, COLOUR * height + look_row, x + taps[k, 4], width)
    there = gather(context, match + (RIGHT_COLOUR * height + y) * width, uint32)
    colour_channel, channel = taps[k, 5], taps[k, 6]
    _put(planes, colour_channel, _unlike(colour, origin))
    _put(planes, colour_channel + 1, where(seen, _unlike(colour, there), ZERO))
    _put(planes, channel, _squashed(disparity - base, knee, _OFFSET_SPAN))
    _put(planes, channel + 1, where(seen, cost, ZERO))
    _put(planes, channel + 2, where(seen, second, ZERO))
    _put(planes, channel + 3, where(seen, cover, _UNSEEN))
    return disparity


@inline
def _put_context(planes: Array, inputs: Inputs, y: int, x: int, patches: Array, own: Vec) -> None:
    """The leading channels and the context of a block."""
    _, height, width = inputs.sources.shape
    cell, channel = y * width + x, inputs.context_channel
    base = load(inputs.sources, SMOOTH * height * width + cell, CELLS)
    position = ramp(float32, CELLS) + x - base * (1 / inputs.stride)
    for kind, used in (COLOUR, 3), (MATCH, 4), (PAST, 3):
        words = load(inputs.context, kind * height * width + cell, CELLS)
        for i in range(used):
            store(planes, channel * CELLS, cast(words >> 8 * i, uint8))
            channel += 1
    if inputs.stride == 2:
        _put_pixels(planes, channel, own, patches, position)
    else:
        _put_neighbouring_costs(planes, channel, inputs, y, x, base)
    has_leading = inputs.taps[0, 5] > 0
    if inputs.stride == 4 and has_leading:
        _put_pixels(planes, 0, own, patches, position)
        for low in range(2):
            even, odd = even_and_odd(inputs.winner, (2 * y + low) * 2 * width + 2 * x)
            _put(planes, PIXELS + 2 * low, _squashed(even - base, 2, _OFFSET_SPAN))
            _put(planes, PIXELS + 2 * low + 1, _squashed(odd - base, 2, _OFFSET_SPAN))
    if inputs.stride == 8 and has_leading:
        for i in range(len(inputs.surroundings)):
            store(planes, i * CELLS, load(inputs.surroundings, i * height * width + cell, CELLS))


@kernel
def write_evidence(
    start: int, stop: int, top: int, slots: Array, inputs: Inputs, candidates: Array, out: Array
) -> None:
    """Fill `candidates`, K x cells, and `out`, cells x channels, for those rows of `slots`.

    `slots` gives each block's first cell in the two, or `SKIPPED`. It starts at the row `top`.
    """
    (_, height, width), (cells, channels) = inputs.sources.shape, out.shape
    planes = np.empty((inputs.context_channel + CONTEXT, CELLS), uint8)
    bids, claims = np.empty(width + 1, float32), np.empty(width, float32)
    patches = np.empty((_PHASES, width), uint32)
    carried, own_channels = inputs.carried, len(planes) - inputs.unread
    zoom = height // carried.shape[0] - 1
    for y in range(top + start, top + stop):
        _claim(inputs.sources, y, inputs.stride, bids, claims)
        for block in range(0, width, CELLS):
            x = min(block, width - CELLS)
            for phase in range(_PHASES):
                store(patches, phase * width + x, _patches(inputs.right_detail, y, x, phase))
        for block in range(slots.shape[1]):
            x, slot = min(block * CELLS, width - CELLS), slots[y - top, block]
            if slot == SKIPPED:
                continue
            own = _patches(inputs.left_detail, y, x, 0)
            for k in range(len(inputs.taps)):
                disparity = _put_candidate(planes, inputs, k, y, x, claims, patches, own)
                store(candidates, k * cells + slot, disparity)
            _put_context(planes, inputs, y, x, patches, own)
            for channel in range(0, own_channels, 16):
                at = (inputs.unread + channel) * CELLS
                transpose(planes, at, CELLS, out, slot * channels + channel, channels)
            for i in range(CELLS):
                held = ((y >> zoom) * carried.shape[1] + (x + i >> zoom)) * carried.shape[2]
                to = (slot + i) * channels + own_channels
                for channel in range(0, carried.shape[2], 16):
                    store(out, to + channel, load(carried, held + channel, 16))
