"""What the stream network's stages read and write. Both the kernels and torch follow this.

Everything crosses as bytes, channels last. A stage never sees an absolute disparity, only
differences between candidates, so the search range is free at run time.

A stage's input channels are, in order:

    surroundings (first stage) or pixels and winners (second)
    colour clues and clues of each later tap
    colour clues of each early tap, then clues of each early tap
    context
    carried features

Each format of weights has added to the front, so older weights read the end of the same list.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sav_ros.images import Array

ZERO = 128
"""The byte that means 0."""
INPUT_STEP = 1 / 64
"""The value of one count in a stage's input and carried features."""
OUTPUT_STEP = math.log(2) / 8
"""The value of one count in a stage's scores: eight counts double a weight."""

# The maps that candidates are drawn from. Only the first stage has those from LOCAL on.
SMOOTH, COARSE, FAR, NEAR, WINNER, PREVIOUS = range(6)
LOCAL, RIVAL, OWN_PLANE, LIKE_PLANE, FAR_PLANE = range(6, 11)

COLOUR_CLUES = 2
"""For each candidate: how unlike the cell's colour is that of the cell it came from, and that of
its match in the right image."""
CLUES = 4
"""For each candidate: its offset from the first, two costs, and its visibility."""
CONTEXT = 16
"""Input channels that describe the cell itself."""
SURROUNDINGS = 18
"""What the first stage is told of the surroundings of a cell."""
PIXELS, WINNERS = 6, 4
"""A cell's own pixels with a sub-pixel step, and the first match of each quarter of it."""

SCORES = 32
"""Output channels: a logit a candidate, then the residual, then those below."""
SMOOTH_CONFIDENCE = 20
"""Second stage: four logits, one for each quarter of the cell, for where the last is skipped."""
CONFIDENCE = 12
"""Last stage: four logits, one for each full-size pixel of the cell in reading order."""
UPSAMPLING = 16
"""Last stage: for each of those pixels, logits of the cell beside, above or below, diagonal, and
of the last frame's result. The pixel's own cell has logit 0."""
UPSAMPLING_WINDOW = 2.0


class Tap(NamedTuple):
    """Where a candidate comes from. Offsets are (rows, columns) of cells."""

    source: int
    offset: tuple[int, int]
    look: tuple[int, int]
    """The cell whose colour is compared with this one's."""


@dataclass(frozen=True)
class Stage:
    """One scale of the cascade."""

    stride: int
    """Pixels a cell."""
    early_taps: tuple[Tap, ...]
    later_taps: tuple[Tap, ...]
    leading: int
    """Input channels before those of the taps."""
    carried: int
    """Feature channels taken from the coarser stage or, for the first, from the last frame."""
    window: float
    """Candidates this many pixels from the likeliest are averaged with it; others are dropped."""
    reach: float
    """Pixels of residual for each unit of score."""
    overlap: int
    """Rows of context that a band of this stage gets each way: a multiple of its inner strides."""
    unread: int = 0
    """Channels at the front that these weights do not read."""

    @property
    def taps(self) -> tuple[Tap, ...]:
        """In the order of their logits."""
        return self.early_taps + self.later_taps

    @property
    def context(self) -> int:
        """The first channel of the context, counting the unread."""
        return self.leading + (COLOUR_CLUES + CLUES) * len(self.taps)

    @property
    def channels(self) -> int:
        """Input channels in all."""
        return self.context + CONTEXT + self.carried - self.unread

    @cached_property
    def table(self) -> Array:
        """A row a tap: source, offset, look, and the channels of its colour clues and clues."""
        each, early = COLOUR_CLUES + CLUES, len(self.early_taps)
        start = self.leading + each * len(self.later_taps)
        places = [
            (start + COLOUR_CLUES * k, start + COLOUR_CLUES * early + CLUES * k)
            for k in range(early)
        ]
        places += [(at, at + COLOUR_CLUES) for at in range(self.leading, start, each)]
        rows = zip(self.taps, places, strict=True)
        return np.array([(tap.source, *tap.offset, *tap.look, *place) for tap, place in rows])


def _here(*sources: int, distance: int = 1) -> tuple[Tap, ...]:
    """These come from the cell itself, so they look at its neighbours instead."""
    looks = (0, -1), (0, 1), (-1, 0), (1, 0), (0, 2)
    pairs = zip(sources, looks, strict=False)
    return tuple(Tap(source, (0, 0), (distance * y, distance * x)) for source, (y, x) in pairs)


def _around(*offsets: tuple[int, int]) -> tuple[Tap, ...]:
    both_ways = ((sign * y, sign * x) for y, x in offsets for sign in (-1, 1))
    return tuple(Tap(COARSE, offset, offset) for offset in both_ways)


_ROWS = (0, 1), (0, 2), (0, 4), (0, 8), (0, 16)
STAGES = (
    Stage(
        8,
        _here(SMOOTH, PREVIOUS, NEAR, WINNER)
        + _around(*_ROWS, (1, 0), (3, 0), (8, 0), (2, 2), (2, -2)),
        _here(LOCAL, RIVAL, OWN_PLANE, LIKE_PLANE, FAR_PLANE, distance=5),
        leading=SURROUNDINGS,
        carried=32,
        window=8.0,
        reach=1.0,
        overlap=0,
    ),
    Stage(
        4,
        _here(SMOOTH, PREVIOUS, FAR, WINNER)
        + _around((1, 1), (1, -1), (0, 3), (3, 0), (0, 7), (7, 0)),
        _here(NEAR, distance=2),
        leading=PIXELS + WINNERS,
        carried=32,
        window=4.0,
        reach=0.5,
        overlap=4,
    ),
    Stage(
        2,
        _here(SMOOTH, PREVIOUS, FAR, WINNER) + _around((1, 2), (1, -2)),
        (),
        leading=0,
        carried=16,
        window=3.0,
        reach=0.25,
        overlap=3,
    ),
)


def can_skip(stages: Sequence[Stage]) -> bool:
    """Whether the second stage gives a confidence, without which the last must run everywhere."""
    return stages[1].leading > 0


def stages_reading(channels: int) -> tuple[Stage, ...]:
    """The stages of a network whose first stage reads that many channels.

    Weights of format 2 read no leading channels or later taps, and of format 1 no colour either.
    """
    second = tuple(replace(stage, later_taps=(), leading=0) for stage in STAGES)
    first = tuple(replace(stage, unread=COLOUR_CLUES * len(stage.taps)) for stage in second)
    return {stages[0].channels: stages for stages in (first, second, STAGES)}[channels]
