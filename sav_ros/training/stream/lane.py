"""One lane of a batch: clip after clip through one cascade, with the truth at each step."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from sav_ros.images import Array
from sav_ros.kernels.workers import Workers
from sav_ros.stereo.stream.cascade import REFINED, Cascade, Question
from sav_ros.stereo.stream.cells import CELLS
from sav_ros.stereo.stream.choice import pool, scatter
from sav_ros.stereo.stream.evidence import PAST, SKIPPED
from sav_ros.stereo.stream.first_match import LOST
from sav_ros.stereo.stream.layout import Stage
from sav_ros.stereo.stream.memory import Maps, carry
from sav_ros.training.frame import Clips, Frame

_CUT_SHARE = 0.15
# What a change costs beside an error where memory is true, by stride. More, and errors freeze.
_STILLNESS = {8: 0.2, 4: 0.3, 2: 0.25, 1: 0.4}
_CARRIED_TRULY = 0.3
_RIGHT, _WHEN_WRONG = 1.0, 0.15
"""Pixels within which the last result was right, and the share of that cost where it was not."""


class Lane:
    """`advance`; `ask` and `answer` for each stage; then the pixels. Maps are keyed by stride."""

    def __init__(
        self, clips: Clips, rng: Generator, stages: Sequence[Stage], height: int, width: int
    ) -> None:
        self.cascade = Cascade(height, width, stages, REFINED, Workers(1))
        self._cells: Array
        """Where in its stage's maps each cell of the last question lies, as a flat index."""
        self.parents: Array
        """The same in the coarser stage's maps."""
        self._clips, self._rng = clips, rng
        self._frames: Iterator[Frame] = iter(())
        self._frame: Frame
        self._question: Question
        self._carried = Maps.blank(height, width)

    def advance(self) -> None:
        """Begin the next frame, which may be a new clip's."""
        frame, cascade = next(self._frames, None), self.cascade
        continues = frame is not None
        if frame is None:
            self._frames = self._clips(self._rng, 0)
            frame = next(self._frames)
            cascade.search(*frame.search)
            if self._rng.random() > _CUT_SHARE:
                cascade.memory.forget()
        cascade.begin(frame.left, frame.right)
        self._truth = self._pyramid(frame.truth)
        self._stillness = {stride: np.zeros_like(now) for stride, now in self._truth.items()}
        if continues and cascade.memory.usable:
            results = self._pyramid(cascade.memory.carried.disparity)
            for stride, before in self._pyramid(self._truth_carried()).items():
                held = np.abs(self._truth[stride] - before) < _CARRIED_TRULY
                right = np.abs(results[stride] - before) < _RIGHT
                share = np.where(right, np.float32(1), np.float32(_WHEN_WRONG))
                self._stillness[stride] = held * share * np.float32(_STILLNESS[stride])
        self._frame = frame

    def ask(self, index: int) -> Array:
        """A stage's evidence."""
        (part,) = self.cascade.parts(index, whole=True)
        self._question = self.cascade.ask(index, part)
        width = self.cascade.levels[index].disparity.shape[1]
        rows, blocks = np.nonzero(part.slots != SKIPPED)
        firsts, within = rows * width + np.minimum(blocks * CELLS, width - CELLS), np.arange(CELLS)
        self._cells = np.empty(part.shape, np.int32)
        self._cells.ravel()[part.slots[rows, blocks][:, None] + within] = firsts[:, None] + within
        y, x = np.divmod(self._cells, width)
        self.parents = y // 2 * (width // 2) + x // 2
        return self._question.evidence

    def answer(self, index: int, *outputs: Array) -> Array:
        """Take the stage's outputs. Gives its candidates, the truth and stillness, stacked."""
        chosen = self.cascade.answer(index, self._question, *outputs)
        level = self.cascade.levels[index]
        if level is self.cascade.levels[-1]:
            self.cascade.finish()
        targets = (
            maps[level.stage.stride].take(self._cells) for maps in (self._truth, self._stillness)
        )
        return np.stack([*self._question.candidates.reshape(-1, *chosen.shape), *targets])

    def refined_pixels(self, corner: int) -> Array:
        """At one pixel of each refined cell: five candidates, stillness, result and `_judged`."""
        half, memory = self.cascade.levels[-1].disparity, self.cascade.memory
        height, width = half.shape
        y, x = np.divmod(self._cells, width)
        row = (y + corner // 2 * 2 - 1).clip(0, height - 1)
        column = (x + corner % 2 * 2 - 1).clip(0, width - 1)
        pixels = (2 * y + corner // 2) * 2 * width + 2 * x + corner % 2
        cells = [half.take(a * width + b) for a in (y, row) for b in (x, column)]
        past = memory.carried.disparity.take(pixels) if memory.usable else cells[0]
        maps = self._stillness[1], self.cascade.maps.disparity, *self._judged()
        return np.stack([*cells, past, *(each.take(pixels) for each in maps)])

    def smooth_pixels(self, corner: int) -> Array:
        """At one pixel of every half-size cell: the result if skipped, and `_judged`."""
        level = self.cascade.levels[-1]
        smooth = np.empty_like(level.disparity)
        scatter(0, np.full_like(self._question.part.slots, SKIPPED), smooth, level.sources, smooth)
        pixels = np.s_[corner // 2 :: 2, corner % 2 :: 2]
        return np.stack([smooth, *(each[pixels] for each in self._judged())])

    def _judged(self) -> tuple[Array, Array, Array]:
        """The truth, hopelessness and stakes."""
        frame = self._frame
        stakes = np.broadcast_to(np.float32(frame.stakes), frame.truth.shape)
        return frame.truth, frame.hopeless, stakes

    def _truth_carried(self) -> Array:
        """The last frame's truth, moved as memory moved the result. NaN where memory is lost."""
        memory, height, width = self.cascade.memory, *self._frame.truth.shape
        held = self.cascade.maps._replace(disparity=self._frame.truth)
        unused = np.empty((height // 2, width // 2, 1), np.uint32)
        carry(memory.motion, memory.trace, memory.lost, held, self._carried, unused, 0)
        low_halves = self.cascade.levels[-1].context[PAST].view(np.uint16)[..., 0]
        lost = (low_halves == LOST).repeat(2, 0).repeat(2, 1)
        return np.where(lost, np.float32(np.nan), self._carried.disparity)

    def _pyramid(self, disparity: Array) -> dict[int, Array]:
        maps = {1: disparity}
        for level in reversed(self.cascade.levels):
            stride = level.stage.stride
            maps[stride] = np.empty_like(level.disparity)
            pool(maps[stride // 2], maps[stride], level.stage.window)
        return maps
