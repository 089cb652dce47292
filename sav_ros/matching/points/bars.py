"""Points on bars: pickets, wire, rails and slats, whose windows mostly match what lies behind.

A bar is plain, and it repeats or runs along the epipolar line, so it fits at many depths. The
background between the bars then picks the match, and the point would take its depth.
"""

from typing import NamedTuple

import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel, loose_kernel
from sav_ros.matching.points.strips import Grid, Level, cut_strip

_ACROSS, _DOWN = 24, 5  # The radii of the window that is compared.
_LEAST_PIXELS = 8
_WIDEST = 20  # Pixels from the point to each side of its bar.
_LEAST_CONTRAST = 40  # Grey levels between a bar and what is on each side of it.
_ALIKE = 0.2  # Of the window's deviation, by which a bar's own pixels may differ.
_WIRE, _WIRE_CONTRAST = 3, 30  # A wire stands so far above the pixels so far to each side.
_BAR_FIT, _WIRE_FIT = (0.2, 0.025), (0.3, 0.15)  # The worst misfit, and the most over the match's.
_NEAREST_RIVAL, _FURTHEST_RIVAL = 5, 96


class Misfits(NamedTuple):
    """Mean differences between the two views, over the contrast between bar and background."""

    bar: float
    """Of the bar's pixels at the match."""
    bar_nearer: float
    """The same at the nearer shift that suits them best."""
    background_loss: float
    """How much worse that shift suits the other pixels."""
    wire: bool
    """Whether the bar is so thin that its pixels are part background, and never fit exactly."""

    def fits_nearer(self) -> bool:
        """Whether the bar fits as well at the nearer shift, and only the background says no."""
        worst, slack = _WIRE_FIT if self.wire else _BAR_FIT
        return self.bar_nearer < min(worst, self.bar + slack) and self.background_loss > 0


@kernel
def misfits(source: Level, target: Level, own: Grid, match: Grid, room: float) -> Misfits:
    """For `own`'s centre and its `match`, with `room` signed steps of the curve left to search.

    All NaN if the point is on no bar, or there is no room.
    """
    patch = cut_strip(source, own, 0, 0, _ACROSS)
    level, reach = bar_level(patch), int(min(abs(room) / target.scale, _FURTHEST_RIVAL))
    if np.isnan(level) or reach <= _NEAREST_RIVAL:
        return Misfits(np.nan, np.nan, np.nan, False)
    spare = _ACROSS - _DOWN
    first, last = (0, reach) if room > 0 else (-reach, 0)
    strip = cut_strip(target, match, first - spare, last + spare, _DOWN)
    window = patch[spare:-spare]
    if room < 0:
        window, strip = window[:, ::-1].copy(), strip[:, ::-1].copy()
    return compared(window, strip, level, level > patch.mean())


@kernel
def bar_level(patch: Array) -> float:
    """The grey level of the bright or dark bar at a square patch's centre; NaN if there is none."""
    middle = len(patch) // 2
    sign = 1 if patch[middle, middle] > patch.mean() else -1
    # The second most extreme neighbour, since the point itself may be on the bar's blurred edge.
    best = second = -np.inf
    for i in range(middle - 1, middle + 2):
        for j in range(middle - 1, middle + 2):
            best, second = max(best, sign * patch[i, j]), max(second, min(best, sign * patch[i, j]))
    for dy, dx in (0, 1), (1, 0):
        before = after = np.inf
        for k in range(1, _WIDEST + 1):
            before = min(before, sign * patch[middle - k * dy, middle - k * dx])
            after = min(after, sign * patch[middle + k * dy, middle + k * dx])
        if second - max(before, after) > _LEAST_CONTRAST:
            return sign * second
    return np.nan


@kernel
def bar_pixels(window: Array, level: float, bright: bool) -> tuple[Array, bool]:
    """Which pixels are like the bar at the window's centre, and whether that is a wire.

    Wire covers so little that background of its level would outnumber it, so shape counts too.
    """
    (rows, columns), sign = window.shape, 1 if bright else -1
    ridges = np.zeros((rows, columns))
    for i in range(rows):
        for j in range(_WIRE, columns - _WIRE):
            beside = max(sign * window[i, j - _WIRE], sign * window[i, j + _WIRE])
            ridges[i, j] = sign * window[i, j] - beside
    own = ridges[rows // 2 - 1 : rows // 2 + 2, columns // 2 - 1 : columns // 2 + 2].max()
    wire, alike = own > _WIRE_CONTRAST, np.abs(window - level) < _ALIKE * window.std() + 3
    return alike & (ridges > own / 3) if wire else alike, bool(wire)


@loose_kernel
def compared(window: Array, strip: Array, level: float, bright: bool) -> Misfits:
    """The strip starts with the window's match, and runs nearer. Half pixels are tried too."""
    rows, columns = window.shape
    count = strip.shape[1] - columns
    gain = np.float32(strip[:, :columns].mean() / (window.mean() + 1e-3))
    on_bar, wire = bar_pixels(window, level, bright)
    bars = on_bar.sum()
    if not _LEAST_PIXELS <= bars < window.size:
        return Misfits(0.0, 1.0, 0.0, False)
    contrast = (np.abs(window - level) * ~on_bar).sum() / (window.size - bars)
    cap = np.float32(contrast / 2)  # Some of the background happens to be of the bar's level.
    costs = np.zeros((2, count), np.float32)
    whole, half = costs[0], costs[1]
    for i in range(rows):
        for j in range(columns):
            if on_bar[i, j]:
                value, line = gain * window[i, j], strip[i, j:]
                for k in range(count):
                    whole[k] += min(abs(line[k] - value), cap)
                    half[k] += min(abs(np.float32(0.5) * (line[k] + line[k + 1]) - value), cap)
    rival, shift = np.inf, 0
    for k in range(_NEAREST_RIVAL, count):
        if min(whole[k], half[k]) < rival:
            rival, shift = min(whole[k], half[k]), k
    loss = 0.0
    for i in range(rows):
        for j in range(columns):
            if not on_bar[i, j]:
                value = gain * window[i, j]
                loss += abs(strip[i, j + shift] - value) - abs(strip[i, j] - value)
    scale = bars * contrast
    return Misfits(whole[0] / scale, rival / scale, loss / (window.size - bars) / contrast, wire)
