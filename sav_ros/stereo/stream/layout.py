"""What the stream network's stages read and write. Both the kernels and torch follow this.

Everything crosses as bytes, channels last. A stage never sees an absolute disparity, only
differences between candidates, so the search range is free at run time.
"""

import math
from dataclasses import dataclass

ZERO = 128
"""The byte that means 0."""
INPUT_STEP = 1 / 64
"""The value of one count in a stage's input and carried features."""
OUTPUT_STEP = math.log(2) / 8
"""The value of one count in a stage's scores: eight counts double a weight."""

# The maps that candidates are drawn from.
SMOOTH, COARSE, FAR, NEAR, WINNER, PREVIOUS = range(6)
SOURCES = 6

COLOUR_CLUES = 2
"""The first input channels, for each candidate: how unlike the cell's colour is that of the cell
it came from, and that of its match in the right image."""
CLUES = 4
"""The next, for each candidate: its offset from the first, two costs, and its visibility."""
CONTEXT = 16
"""Input channels that describe the cell itself. The carried features follow them."""

SCORES = 32
"""Output channels: a logit a candidate, then the residual. The last stage adds the two below."""
CONFIDENCE = 12
"""Four logits, one for each full-size pixel of the cell in reading order."""
UPSAMPLING = 16
"""For each of those pixels, logits of the cell beside, above or below, diagonal, and of the last
frame's result. The pixel's own cell has logit 0."""
UPSAMPLING_WINDOW = 2.0


@dataclass(frozen=True)
class Stage:
    """One scale of the cascade."""

    stride: int
    """Pixels a cell."""
    taps: tuple[tuple[int, int, int], ...]
    """Each candidate's source map and its (row, column) offset in cells."""
    carried: int
    """Feature channels taken from the coarser stage or, for the first, from the last frame."""
    window: float
    """Candidates this many pixels from the likeliest are averaged with it; others are dropped."""
    reach: float
    """Pixels of residual for each unit of score."""
    sight: int
    """Rows of cells that a cell's outputs depend on, each way: a multiple of the inner strides."""

    @property
    def channels(self) -> int:
        """Input channels in all."""
        return (COLOUR_CLUES + CLUES) * len(self.taps) + CONTEXT + self.carried


def _here(*sources: int) -> tuple[tuple[int, int, int], ...]:
    return tuple((source, 0, 0) for source in sources)


def _around(*offsets: tuple[int, int]) -> tuple[tuple[int, int, int], ...]:
    return tuple((COARSE, sign * y, sign * x) for y, x in offsets for sign in (-1, 1))


_ROWS = (0, 1), (0, 2), (0, 4), (0, 8), (0, 16)
STAGES = (
    Stage(
        8,
        _here(SMOOTH, PREVIOUS, NEAR, WINNER)
        + _around(*_ROWS, (1, 0), (3, 0), (8, 0), (2, 2), (2, -2)),
        carried=32,
        window=8.0,
        reach=1.0,
        sight=20,
    ),
    Stage(
        4,
        _here(SMOOTH, PREVIOUS, FAR, WINNER)
        + _around((1, 1), (1, -1), (0, 3), (3, 0), (0, 7), (7, 0)),
        carried=32,
        window=4.0,
        reach=0.5,
        sight=8,
    ),
    Stage(
        2,
        _here(SMOOTH, PREVIOUS, FAR, WINNER) + _around((1, 2), (1, -2)),
        carried=16,
        window=3.0,
        reach=0.25,
        sight=2,
    ),
)
