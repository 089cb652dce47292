"""The last frame's result and features, carried to where they belong in the new frame."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32, int32, uint8, uint32

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel
from sav_ros.kernels.vectors import (
    Vec,
    cast,
    gather,
    item,
    load,
    magnitude,
    maximum,
    minimum,
    ramp,
    splat,
    store,
    where,
)
from sav_ros.stereo.stream import motion as rigid
from sav_ros.stereo.stream.cells import CELLS, byte_of, difference, even_and_odd, nearest, to_bytes
from sav_ros.stereo.stream.first_match import LOST, MOVING, SPEED_GAIN, UNMATCHED
from sav_ros.stereo.stream.layout import STAGES, ZERO
from sav_ros.stereo.stream.view import View

BLOCK = 4
"""Pixels a side of what moves as one. Whole pixels are moved, so nothing blurs while it is held."""
_FEATURES = STAGES[0].carried
# What is left of the change between frames after alignment, as a share of the image's own spread.
# Unrelated pictures leave well over this.
_CUT = 0.4
_CHANGE_GAIN = 8
"""Counts of change a grey level."""
_CHANGED = 32  # counts of change, above the noise
_ROUNDING = 0.4
"""The share of a block's contrast that moving it by whole pixels may leave as change."""
_AT_REST, _NEW_VIEW = 0.2, 4.0
"""Pixels of motion that show nothing new, and the rise in the ceiling for each pixel more."""
_SMOOTH_STEP = 2.5
_DOUBT, _LINGERING = 200, 2.0
"""Counts of confidence under which a cell is doubted, and pixels a frame under which that lasts."""
_NEARBY = np.ones((5, 7), uint8)
"""The blocks over which a thing's edge spreads doubt."""
_LOGARITHM = (np.log1p(np.arange(256) / 12) * 82).astype(uint8)
"""Turns a change of exposure into an offset, which the flow ignores."""
_CONDITION_STEPS = np.array([0.08, 0.12, 0.12])
"""Changes that make a still scene new evidence, as when light comes on or a lens is wiped: in the
first match's accepted share, and in the logarithm of each view's brightness."""


class Maps(NamedTuple):
    """What a frame leaves for the next."""

    disparity: Array
    """float32 H x W."""
    confidence: Array
    """uint8 H x W."""
    ceiling: Array
    """uint8 H x W: the confidence that this pixel's evidence has earned. See `choice.upsample`."""
    features: Array
    """uint8 H/8 x W/8 x channels."""

    @classmethod
    def blank(cls, height: int, width: int) -> "Maps":
        """Maps for images of that size."""
        features = np.full((height // 8, width // 8, _FEATURES), ZERO, uint8)
        confidence, ceiling = np.zeros((2, height, width), uint8)
        return cls(np.zeros((height, width), float32), confidence, ceiling, features)


class Trace(NamedTuple):
    """Where each block was in the last frame. Each is H/4 x W/4."""

    source: Array
    """int32: the index of its first pixel there."""
    offset: Array
    """float32: the disparity to add for the fraction of a pixel that the index leaves out."""
    speed: Array
    """float32 pixels a frame."""
    change: Array
    """uint8: how far its grey levels differ there."""
    excess: Array
    """uint8: the change that rounding does not explain."""
    right_excess: Array
    """uint8: the same for its match in the right image."""
    doubted: Array
    """uint8: 255 where it had little confidence, and moves too slowly to earn more."""


class Memory:
    """Holds one frame. `track` and then `recall` carry it into the next.

    Blocks follow the rig's motion, which also changes their disparity. Those that fit optical flow
    clearly better are things that move by themselves, and follow that.
    """

    def __init__(self, height: int, width: int, keeps_guesses: bool = False) -> None:
        """Weights of formats 1 and 2 do better if it `keeps_guesses`' features as they move."""
        self._least_trust = 0 if keeps_guesses else _DOUBT
        self._optical = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._optical.setFinestScale(1)
        self._last: tuple[View, View, Array] | None = None
        self._held: Maps
        self._flow: Array
        self._conditions: Array
        blocks = height // BLOCK, width // BLOCK
        self.usable = False
        """Whether `carried` holds anything."""
        self.at_rest = False
        """Whether the view as a whole stood still."""
        self.carried = Maps.blank(height, width)
        self.motion = np.zeros(9, float32)
        self.trace = Trace(*(np.zeros(blocks, t) for t in (int32, float32, float32, *[uint8] * 4)))
        self.lost: Array = np.zeros(blocks, uint8)
        """255 where the frames still differ once aligned, as where something has just moved off."""

    def keep(self, left: View, right: View, matched: Array, maps: Maps) -> None:
        """Hold a finished frame. The arrays must stay as they are until the next `recall`."""
        self._last, self._held = (left, right, matched), maps

    def forget(self) -> None:
        """Make the next frame a first frame."""
        self._last = None

    def track(self, left: View) -> None:
        """Find the optical flow, which needs no first match."""
        if self._last is not None:
            pair = (cv2.LUT(view.quarter, _LOGARITHM) for view in (left, self._last[0]))
            self._flow = self._optical.calc(*pair, None)  # type: ignore[call-overload]

    def recall(self, left: View, right: View, matched: Array, guess: Array, context: Array) -> None:
        """Fill `carried`, and `context` with the old confidence, the change and the speed.

        `matched` is the half-size first match, and `guess` a dense one at a quarter size.
        `context` is H/2 x W/2 x 4.
        """
        conditions = _conditions(left.quarter, right.quarter, matched)
        self.usable = self._align(left, right, matched, guess)
        if self.usable:
            maps = self._held, self.carried, context.view(uint32)
            carry(self.motion, self.trace, self.lost, *maps, self._least_trust)
        else:
            self.drop(context)
        if not self.usable or (np.abs(conditions - self._conditions) > _CONDITION_STEPS).any():
            self.carried.ceiling[:], self._conditions = 255, conditions

    def drop(self, context: Array) -> None:
        """Take back what `recall` gave, as if this were a first frame."""
        self.usable = False
        context.view(uint32)[:] = LOST
        self.carried.features[:] = ZERO

    def _align(self, left: View, right: View, matched: Array, guess: Array) -> bool:
        """Find `motion`, `trace` and `lost`. False if there is no last frame of this scene."""
        if self._last is None:
            return False
        (before, right_before, old_matched), flow, trace = self._last, self._flow, self.trace
        samples, gain = rigid.sample(flow, left.quarter, before.quarter, matched, old_matched)
        self.motion = rigid.estimate(samples, left.half_detail, before.half_detail, old_matched)
        greys = left.grey, cv2.convertScaleAbs(before.grey, alpha=gain)
        rights = right.grey, cv2.convertScaleAbs(right_before.grey, alpha=gain)
        trace_blocks(self.motion, flow, guess, *greys, *rights, self._held, trace)
        self.at_rest = cv2.mean(trace.speed)[0] < _AT_REST
        noise = cv2.mean(trace.excess)[0]
        changed, right_changed = (
            cv2.threshold(cv2.blur(each, (3, 3)), _CHANGED + 1.5 * noise, 255, cv2.THRESH_BINARY)[1]
            for each in (trace.excess, trace.right_excess)
        )
        # What caused a doubt, such as a thing that hid a place from the right camera, may be gone.
        nearby = cv2.dilate(cv2.max(changed, right_changed), _NEARBY)
        self.lost = changed | (trace.doubted & nearby)
        return bool(noise < _CHANGE_GAIN * _CUT * cv2.meanStdDev(left.quarter)[1][0, 0])


@kernel
def _conditions(left: Array, right: Array, matched: Array) -> Array:
    accepted = np.count_nonzero(matched[::4] > UNMATCHED) / matched[::4].size
    return np.array([accepted, np.log(left[::4].mean() + 1), np.log(right[::4].mean() + 1)])


@inline
def _depth_ratio(motion: Array, x: Vec, y: float) -> Vec:
    """The motion's w, without its term in disparity."""
    return x * motion[rigid.TILT_X] + (1 + motion[rigid.SCALE] + motion[rigid.TILT_Y] * y)


@inline
def _rigid_shift(motion: Array, x: Vec, y: float, disparity: Vec) -> tuple[Vec, Vec]:
    """From where points are to where they were."""
    w = maximum(_depth_ratio(motion, x, y) + disparity * motion[rigid.FORWARD], 0.25)
    u = x + disparity * motion[rigid.SLIDE_X] + (motion[rigid.SHIFT_X] - motion[rigid.ROLL] * y)
    v = x * motion[rigid.ROLL] + disparity * motion[rigid.SLIDE_Y] + (motion[rigid.SHIFT_Y] + y)
    return u / w - x, v / w - y


@inline
def _advanced(motion: Array, ratio: Vec, old: Vec) -> Vec:
    """The disparity that points have now."""
    return old * ratio / maximum(1 - old * motion[rigid.FORWARD], 0.5)


@inline
def _corner(grey: Array, x: Vec, y: Vec) -> Vec:
    height, width = grey.shape
    return nearest(y, height - BLOCK + 1) * width + nearest(x, width - BLOCK + 1)


@inline
def _blocks(image: Array, corner: Vec) -> tuple[Vec, Vec, Vec, Vec]:
    """The rows of the blocks that start at those indices, a word each."""
    width = image.shape[1]
    return (
        gather(image, corner, uint32), gather(image, corner + width, uint32),
        gather(image, corner + 2 * width, uint32), gather(image, corner + 3 * width, uint32),
    )  # fmt: skip


@inline
def _mismatch(blocks: tuple[Vec, ...], image: Array, corner: Vec) -> Vec:
    """The mean difference between `blocks` and those of an image."""
    others, total = _blocks(image, corner), splat(0, float32, CELLS)
    for row in range(BLOCK):
        total = total + difference(blocks[row], others[row])
    return total * (1 / BLOCK**2)


@inline
def _slope(disparity: Array, first: Vec, last: Vec) -> Vec:
    """The change a pixel between two of a block's sides; 0 across an edge."""
    step = gather(disparity, last, float32) - gather(disparity, first, float32)
    return where(magnitude(step) < _SMOOTH_STEP, step * (1 / (BLOCK - 1)), 0)


@kernel
def trace_blocks(
    motion: Array, flow: Array, guess: Array, grey: Array, old_grey: Array, right: Array,
    old_right: Array, held: Maps, out: Trace,
) -> None:  # fmt: skip
    """Find where each block was. `flow` and the disparities in `guess` are a quarter size."""
    (height, width), size = guess.shape, grey.shape[1]
    old_disparity = held.disparity
    for y in range(height):
        for block in range(0, width, CELLS):
            x = min(block, width - CELLS)
            cell, left = y * width + x, (ramp(float32, CELLS) + x) * BLOCK
            top = splat(BLOCK * y, float32, CELLS)
            across, down = left - BLOCK * (width - 1) / 2, BLOCK * (y - (height - 1) / 2)
            own = _blocks(grey, _corner(grey, left, top))
            # The guess only leads to a place in the old map, whose disparity is then followed.
            shift = load(guess, cell, CELLS)
            u, v = _rigid_shift(motion, across, down, shift)
            old = gather(old_disparity, _corner(grey, left + u, top + v) + (size + 1), float32)
            now = _advanced(motion, _depth_ratio(motion, across, down), old)
            u, v = _rigid_shift(motion, across, down, now)
            change = _mismatch(own, old_grey, _corner(grey, left + u, top + v))
            flow_u, flow_v = even_and_odd(flow, 2 * cell)
            flow_u, flow_v = flow_u * BLOCK, flow_v * BLOCK
            flowing = _mismatch(own, old_grey, _corner(grey, left + flow_u, top + flow_v))
            # Flow wanders where there is no texture, so it must fit clearly better.
            loose = flowing * 1.5 + 1 < change
            u, v, change = (
                where(loose, flow_u, u),
                where(loose, flow_v, v),
                where(loose, flowing, change),
            )
            column, row = (
                nearest(left + u, size - BLOCK + 1),
                nearest(top + v, len(grey) - BLOCK + 1),
            )
            rest_x, rest_y = left + u - cast(column, float32), top + v - cast(row, float32)
            outside = maximum(magnitude(rest_x), magnitude(rest_y)) > BLOCK / 2
            source = row * size + column
            offset = rest_x * _slope(old_disparity, source + size, source + (size + BLOCK - 1))
            offset = offset + rest_y * _slope(
                old_disparity, source + 1, source + ((BLOCK - 1) * size + 1)
            )
            speed = magnitude(u) + magnitude(v)
            contrast = _mismatch(own, grey, _corner(grey, left + 1, top + 1))
            rounding = contrast * minimum(speed, _ROUNDING)
            excess = change - rounding
            match = _corner(grey, left - shift, top)
            old_match = _corner(grey, cast(column, float32) - shift, cast(row, float32))
            right_excess = _mismatch(_blocks(right, match), old_right, old_match) - rounding
            trust = byte_of(gather(held.confidence, source + 2 * size, uint32), 2)
            doubted = (trust < _DOUBT) & (speed < _LINGERING)
            store(out.right_excess, cell, to_bytes(right_excess * _CHANGE_GAIN))
            store(out.doubted, cell, to_bytes(where(doubted, splat(255, float32, CELLS), 0)))
            store(out.source, cell, source)
            store(out.offset, cell, where(outside, 0, offset))
            store(out.speed, cell, speed)
            store(out.change, cell, to_bytes(where(outside, 255, change * _CHANGE_GAIN)))
            store(out.excess, cell, to_bytes(where(outside, 4 * _CHANGED, excess * _CHANGE_GAIN)))


@kernel
def carry(
    motion: Array, trace: Trace, lost: Array, held: Maps, out: Maps, context: Array, least: int
) -> None:
    """Move each block's maps into `out`, and describe them in `context`, a word a cell.

    A block that moves takes its features along only from the `least` confidence up.
    """
    (height, width), size = lost.shape, out.disparity.shape[1]
    for y in range(height):
        down = BLOCK * (y - (height - 1) / 2)
        for x in range(width):
            at, source, gone = BLOCK * (y * size + x), np.int64(trace.source[y, x]), lost[y, x]
            across = ramp(float32, BLOCK) + (BLOCK * x - (size - 1) / 2)
            ratio, speed = _depth_ratio(motion, across, down), trace.speed[y, x]
            rise = min(int32(max(speed - float32(_AT_REST), 0) * float32(_NEW_VIEW)), 255) | gone
            for row in range(0, BLOCK * size, size):
                old = load(held.disparity, source + row, BLOCK) + trace.offset[y, x]
                store(out.disparity, at + row, _advanced(motion, ratio, old))
                ceiling = load(held.ceiling, source + row, BLOCK)
                store(out.ceiling, at + row, minimum(ceiling, 255 - rise) + rise)
            shared = max(trace.change[y, x], gone) << 8 | min(int(speed * SPEED_GAIN), 255) << 16
            for low in range(2):
                trust = load(held.confidence, source + (1 + low) * size + 1, 2)
                to = (2 * y + low) * 2 * width + 2 * x
                store(context, to, cast(trust, uint32) & (255 - gone) | shared)
            if (x | y) % 2 == 0:
                top, left = divmod(uint32(source), uint32(size))
                cell = np.int64((top + 3) // 8 * (size // 8) + (left + 3) // 8)
                features = load(held.features, cell * _FEATURES, _FEATURES)
                # A guess's features would defend it against what the new view shows.
                guessed = item(held.confidence, source + 2 * size + 2) < least and speed > MOVING
                kept = splat(ZERO, uint8, _FEATURES) if gone or guessed else features
                store(out.features, (y // 2 * (width // 2) + x // 2) * _FEATURES, kept)
