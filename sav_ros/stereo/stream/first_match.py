"""What the stages and the memory take from the first match. Maps are half size."""

from numpy import float32, uint32

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel, loose_kernel
from sav_ros.kernels.vectors import load, magnitude, store, where
from sav_ros.stereo.holes import fill_rows
from sav_ros.stereo.stream.cells import CELLS, byte_of
from sav_ros.stereo.stream.layout import FAR, NEAR, WINNER
from sav_ros.stereo.stream.sgm import REJECTED

UNMATCHED = -1e4
"""In `matched`: the first match was refused."""
LOST = 0xFF00
"""The low half of memory's word for a cell that has none: no confidence, and the most change."""
_MISFIT_LIMIT, _MISFIT_ROWS = float32(2), 4
_BIAS = float32(0.6)
"""Pixels by which the first match leans to its own steps, which no misfit should count."""
_CLEAR_MARGIN, _CONTRADICTION = 25, 2.0
MOVING, SPEED_GAIN = 0.5, 32
"""Pixels a frame from which a cell shows something new, and memory's counts for each."""


@kernel
def adopt(
    start: int, stop: int, winner: Array, checked: Array, quality: Array, sources: Array,
    context: Array, matched: Array,
) -> None:  # fmt: skip
    """Fill rows of `matched`, of its `sources`, and of its four bytes of `context`."""
    accepted = checked[start:stop] != REJECTED
    fill_rows(winner[start:stop], accepted, sources[FAR, start:stop], sources[NEAR, start:stop])
    for y in range(start, stop):
        own, kept, found, copy = winner[y], accepted[y - start], matched[y], sources[WINNER, y]
        given, words = quality[y].ravel().view(uint32), context[y].ravel().view(uint32)
        for x in range(len(own)):
            copy[x], found[x] = own[x], own[x] if kept[x] else float32(UNMATCHED)
            words[x] = given[x] & uint32(0xFFFFFF00) | uint32(255 if kept[x] else 0)


@kernel
def overrule(
    matched: Array, filled: Array, quality: Array, previous: Array, context: Array
) -> None:
    """Put the `filled` first match in place of memory that is lost, or that it clearly contradicts.

    The network would otherwise keep a guess, such as the wall behind a thin thing, for many frames.
    A cell at rest shows nothing new, so there a contradiction is noise.
    `quality` and `context` are the match's and the memory's, a word a cell.
    """
    for at in range(0, matched.size, CELLS):
        first, old = load(filled, at, CELLS), load(previous, at, CELLS)
        words, margin = load(context, at, CELLS), byte_of(load(quality, at, CELLS), 1)
        clear = (load(matched, at, CELLS) > UNMATCHED) & (margin > _CLEAR_MARGIN)
        moving = byte_of(words, 2) > MOVING * SPEED_GAIN
        gone = clear & moving & (magnitude(first - old) > _CONTRADICTION)
        gone = gone | ((words & 0xFFFF) == LOST)
        store(previous, at, where(gone, first, old))
        store(context, at, where(gone, words & 0xFFFF0000 | LOST, words))


@loose_kernel
def misfit(estimate: Array, matched: Array) -> float:
    """A map's mean distance from the accepted first match, counted from 0.6 to 2 pixels."""
    total = count = float32(0)
    for y in range(0, len(estimate), _MISFIT_ROWS):
        own, first = estimate[y], matched[y]
        for x in range(len(own)):
            accepted = float32(first[x] > UNMATCHED)
            total += accepted * max(min(abs(own[x] - first[x]), _MISFIT_LIMIT) - _BIAS, float32(0))
            count += accepted
    return float(total / max(count, float32(1)))
