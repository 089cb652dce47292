"""Better values for the pixels that the network doubts. Trusted pixels are never changed."""

import numpy as np
from numpy import float32

from sav_ros.images import Array, to_grey
from sav_ros.simd import cast, first_true, kernel, load, magnitude, splat, store, where
from sav_ros.workers import Workers

_LANES, _REACH = 16, 4
_STILL = 0.25  # pixels
_EASE = 0.5
_HOPELESS = 0.35
"""The confidence below which a pixel's own value is worse than the background's."""


class Guesser:
    """For one stream of one size. Pixels under the `trusted` confidence are guessed."""

    def __init__(self, shape: tuple[int, ...], trusted: float, workers: Workers) -> None:
        self._trusted, self._workers = trusted, workers
        self._filled, self._last, self._shifts = np.zeros((3, *shape), float32)
        self.forget()

    def forget(self) -> None:
        """Make the next frame a first frame."""
        self._last.fill(np.nan)

    def __call__(self, left: Array, disparity: Array, confidence: Array) -> Array:
        self._filled[:] = disparity
        _fill_hopeless(self._filled, confidence)
        known = disparity, self._filled, confidence, to_grey(left), self._trusted
        dense = np.empty_like(disparity)
        self._workers.split(_settle, len(left), *known, self._last, self._shifts, dense)
        return dense


@kernel
def _fill_hopeless(disparity: Array, confidence: Array) -> None:
    """Give each run of hopeless pixels the farther of the values at its ends, in place."""
    height, width = disparity.shape
    for y in range(height):
        x = 0
        while x < width:
            if x + _LANES <= width:
                skipped = first_true(load(confidence, y * width + x, _LANES) < _HOPELESS)
                x += skipped
                if skipped == _LANES:
                    continue
            start = x
            while x < width and confidence[y, x] < _HOPELESS:
                x += 1
            if 0 < x - start < width:
                before, after = start - 1 if start else x, x if x < width else start - 1
                disparity[y, start:x] = min(disparity[y, before], disparity[y, after])
            x += 1


@kernel
def _settle(
    start: int, stop: int, disparity: Array, filled: Array, confidence: Array, grey: Array,
    trusted: float, last: Array, shifts: Array, out: Array,
) -> None:  # fmt: skip
    """Copy rows, giving each pixel under `trusted` the weighted median of 3 x 3 around it.

    Neighbours that are sure and look alike weigh most. So that guesses do not flicker, a pixel's
    shift from the network's value changes only slowly for as long as that value holds still.
    """
    height, width = disparity.shape
    values, weights = np.empty((9, _LANES), float32), np.empty((9, _LANES), float32)
    for y in range(start, stop):
        for x in range(width):
            out[y, x] = filled[y, x]
        for x in range(_REACH, width - _REACH - _LANES + 1, _LANES):
            at = y * width + x
            doubted = load(confidence, at, _LANES) < trusted
            raw, before = load(disparity, at, _LANES), load(last, at, _LANES)
            store(last, at, where(doubted, raw, np.nan))
            if first_true(doubted) == _LANES:
                continue
            own, half = cast(load(grey, at, _LANES), float32), splat(0, float32, _LANES)
            for k in range(9):
                row = min(max(y + (k // 3 - 1) * _REACH, 0), height - 1)
                other = row * width + x + (k % 3 - 1) * _REACH
                unlike = (cast(load(grey, other, _LANES), float32) - own) * 0.1
                weight = (load(confidence, other, _LANES) + 0.05) / (unlike * unlike + 1)
                store(values, k * _LANES, load(filled, other, _LANES))
                store(weights, k * _LANES, weight)
                half = half + weight * 0.5
            median = splat(np.inf, float32, _LANES)
            for k in range(9):
                value, below = load(values, k * _LANES, _LANES), splat(0, float32, _LANES)
                for j in range(0, 9 * _LANES, _LANES):
                    lower = load(values, j, _LANES) <= value
                    below = where(lower, below + load(weights, j, _LANES), below)
                median = where((below >= half) & (value < median), value, median)
            held, shift = load(shifts, at, _LANES), median - raw
            shift = where(magnitude(raw - before) < _STILL, held + (shift - held) * _EASE, shift)
            store(shifts, at, shift)
            store(out, at, where(doubted, raw + shift, raw))
