"""The last frame's result and features, moved to where they belong in the new frame."""

import cv2
import numpy as np
from numpy import int32, uint8, uint16, uint32

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel
from sav_ros.kernels.vectors import cast, distance, gather, load, ramp, store, total, view
from sav_ros.stereo.stream.layout import STAGES, ZERO
from sav_ros.stereo.stream.view import View, halved

_FEATURES = STAGES[0].carried
# What is left of the change between frames after alignment, as a share of the image's own spread.
# Unrelated pictures leave well over this.
_CUT = 0.4
_LOST = 32  # In eighths of a grey level, above the noise.


class Memory:
    """Holds one frame. `recall` aligns it with the next, by optical flow in blocks of 4 x 4."""

    def __init__(self, height: int, width: int) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._last: tuple[View, Array, Array, Array] | None = None
        self.usable = False
        """Whether `disparity` holds anything."""
        self.lost = np.zeros((height // 2, width // 2), uint8)
        """255 where the frames still differ once aligned, as where something has just moved off."""
        self.disparity = np.zeros((height, width), np.float32)
        self.features = np.empty((height // 8, width // 8, _FEATURES), uint8)
        self._grey, self._confidence = np.empty((2, height, width), uint8)
        self._speed = np.empty((height // 4, width // 4), uint8)

    def keep(self, left: View, disparity: Array, confidence: Array, features: Array) -> None:
        """Hold a finished frame. The arrays must stay as they are until the next `recall`."""
        self._last = left, disparity, confidence, features

    def forget(self) -> None:
        """Make the next frame a first frame."""
        self._last = None

    def recall(self, left: View, context: Array) -> None:
        """Fill `context`, H/2 x W/2 x 4, with the old confidence, the change and the speed."""
        self.usable = False
        if self._last is not None:
            before, *held = self._last
            flow = self._flow.calc(left.quarter, before.quarter, None)  # type: ignore[call-overload]
            moved = self._grey, self.disparity, self._confidence, self.features
            _follow(flow, left.grey, before.grey, *held, *moved, self._speed)
            change = halved(cv2.absdiff(left.grey, self._grey))
            self.usable = bool(cv2.mean(change)[0] < _CUT * cv2.meanStdDev(left.quarter)[1][0, 0])
        if self.usable:
            speed = cv2.resize(self._speed, change.shape[::-1], interpolation=cv2.INTER_NEAREST)
            change = cv2.convertScaleAbs(change, alpha=8)
            noise = cv2.mean(change)[0]
            self.lost = (cv2.blur(change, (5, 5)) > _LOST + 1.5 * noise).view(uint8) * uint8(255)
            confidence = cv2.subtract(halved(self._confidence), self.lost)
            cv2.merge([confidence, cv2.max(change, self.lost), speed, speed], context)
            self.features[halved(halved(self.lost)) > 127] = ZERO
        else:
            self.drop(context)

    def drop(self, context: Array) -> None:
        """Take back what `recall` gave, as if this were a first frame."""
        self.usable = False
        context.view(uint32)[:] = np.array([0, 255, 0, 0], uint8).view(uint32)
        self.features[:] = ZERO


@inline
def _mismatch(a: Array, at: int, b: Array, other: int) -> int:
    rows = ramp(int32, 4) * a.shape[1]
    here, there = gather(a, rows + at, uint32), gather(b, rows + other, uint32)
    return total(cast(distance(view(here, uint8), view(there, uint8)), uint16))


@kernel
def _follow(
    flow: Array, grey: Array, old_grey: Array, old_disparity: Array, old_confidence: Array,
    old_features: Array, moved_grey: Array, disparity: Array, confidence: Array, features: Array,
    speed: Array,
) -> None:  # fmt: skip
    """Shift each block by whole pixels, so that nothing is blurred however long it is held."""
    height, width = grey.shape
    for y in range(0, height, 4):
        for x in range(0, width, 4):
            u = min(max(int(np.rint(x + 4 * flow[y // 4, x // 4, 0])), 0), width - 4)
            v = min(max(int(np.rint(y + 4 * flow[y // 4, x // 4, 1])), 0), height - 4)
            at, source = y * width + x, v * width + u
            # Flow wanders where there is no texture: a block moves only if it clearly fits better.
            if source != at:
                moving = _mismatch(grey, at, old_grey, source)
                if _mismatch(grey, at, old_grey, at) <= moving + moving // 4 + 12:
                    u, v, source = x, y, at
            speed[y // 4, x // 4] = min(32 * (abs(u - x) + abs(v - y)), 255)
            for row in range(0, 4 * width, width):
                store(moved_grey, at + row, load(old_grey, source + row, 4))
                store(disparity, at + row, load(old_disparity, source + row, 4))
                store(confidence, at + row, load(old_confidence, source + row, 4))
            if (x | y) % 8 == 0:
                cell = ((v + 3) // 8 * (width // 8) + (u + 3) // 8) * _FEATURES
                held = load(old_features, cell, _FEATURES)
                store(features, (y // 8 * (width // 8) + x // 8) * _FEATURES, held)
