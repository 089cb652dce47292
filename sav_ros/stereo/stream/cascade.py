"""Everything that the stream model does around its network, for inference and training alike."""

from functools import partial
from itertools import pairwise

import cv2
import numpy as np

from sav_ros.images import Array, to_grey
from sav_ros.kernels.workers import Workers
from sav_ros.stereo.holes import fill_rows
from sav_ros.stereo.stream import choice, evidence, layout
from sav_ros.stereo.stream.evidence import COLOUR, MATCH, PAST, RIGHT_COLOUR
from sav_ros.stereo.stream.layout import COARSE, FAR, NEAR, PREVIOUS, SMOOTH, STAGES, WINNER
from sav_ros.stereo.stream.memory import Memory
from sav_ros.stereo.stream.scratch import Scratch
from sav_ros.stereo.stream.sgm import REJECTED, SemiGlobalMatch
from sav_ros.stereo.stream.view import View, halved

MULTIPLE = 32
LEAST_SIDE = 128
_SPECKLE_CELLS, _SPECKLE_STEP = 30, 20
# Memory is outdated once it fits the first match this many times worse than it did a frame ago, as
# when the camera rushes forwards. On rendered clips, it then adds more error than it removes.
_OUTDATED, _NOISE = 1.4, 0.02


class Level:
    """The maps of one stage, in its own cells. Disparities are always in full-size pixels."""

    def __init__(self, stage: layout.Stage, height: int, width: int) -> None:
        self.stage = stage
        self.taps = np.array(stage.taps)
        shape = height // stage.stride, width // stage.stride
        self.sources = np.zeros((layout.SOURCES, *shape), np.float32)
        self.context = np.zeros((4, *shape, 4), np.uint8)
        self.disparity = np.empty(shape, np.float32)


class Cascade:
    """One stream of one size, both sides multiples of `MULTIPLE` and at least `LEAST_SIDE`.

    For each frame: `begin`, then `ask` and `answer` for each stage in turn. The result is then in
    `disparity` (float32) and `confidence` (uint8) until the next frame.
    """

    def __init__(self, height: int, width: int, workers: Workers) -> None:
        self.levels = [Level(stage, height, width) for stage in STAGES]
        self.memory = Memory(height, width)
        self.disparity = np.empty((height, width), np.float32)
        self.confidence = np.empty((height, width), np.uint8)
        self.candidates: Array
        """Those of the stage last asked for, K x h x w."""
        self._workers, self._scratch = workers, Scratch()
        self._match: SemiGlobalMatch
        self._state: Array
        self._last_misfit = 0.0

    def search(self, low: float, high: float) -> None:
        """Set the range of disparities, in pixels."""
        first = int(np.floor(low / 2))
        height, width = self.disparity.shape
        self._match = SemiGlobalMatch(height, width, first, int(np.ceil(high / 2)) - first)

    def begin(self, left: Array, right: Array) -> None:
        """Make the first match and recall the last frame."""
        each, finest = self._workers.each, self.levels[-1]
        if left.ndim != right.ndim:  # Colours are compared, so both views must have them.
            left, right = to_grey(left), to_grey(right)
        self._left, self._right = each(partial(View.of, left), partial(View.of, right))
        self._match.run(self._left, self._right, self._workers, self._scratch)
        each(partial(self._recall, finest), partial(self._clean, finest))
        if self.memory.usable:
            cv2.copyTo(finest.sources[FAR], self.memory.lost, finest.sources[PREVIOUS])
            if self._misfit(finest.sources[PREVIOUS]) > _OUTDATED * self._last_misfit + _NOISE:
                self.memory.drop(finest.context[PAST])
        for fine, coarse in pairwise(reversed(self.levels)):
            choice.pool(fine.sources[FAR:], coarse.sources[FAR:], coarse.stage.window)
            stacked = fine.context.reshape(-1, *fine.context.shape[2:])
            coarse.context = halved(stacked).reshape(coarse.context.shape)
        self.levels[0].sources[[SMOOTH, COARSE]] = self.levels[0].sources[FAR]
        self._carried = self.memory.features

    def ask(self, index: int) -> Array:
        """The input of a stage: uint8, h x w x channels. The next `ask` overwrites it."""
        level, match, left, right = self.levels[index], self._match, self._left, self._right
        shape = level.disparity.shape
        self.candidates, out = self._scratch.lend(
            ((len(level.taps), *shape), np.float32), ((*shape, level.stage.channels), np.uint8)
        )
        self._workers.split(
            evidence.describe, len(out), level.stage.stride, level.taps,
            self.memory.usable, match.first, match.count, level.sources,
            level.context.view(np.uint32), self._carried, match.volume, left.census, right.census,
            left.detail, right.detail, self.candidates, out,
        )  # fmt: skip
        return out

    def answer(self, index: int, scores: Array, features: Array | None = None) -> None:
        """Take a stage's outputs, both uint8 and h x w x channels. The last has no features."""
        level, memory, rows = self.levels[index], self.memory, len(scores)
        chosen = scores, self.candidates, level.stage.window, level.stage.reach, level.disparity
        if features is None:
            self._workers.split(choice.choose, rows, *chosen)
            known = scores, level.disparity, memory.disparity, memory.usable
            self._workers.split(choice.upsample, rows, *known, self.disparity, self.confidence)
            memory.keep(self._left, self.disparity, self.confidence, self._state)
            self._last_misfit = self._misfit(level.disparity)
            return
        choice.choose(0, rows, *chosen)
        sources = self.levels[index + 1].sources
        for source, method in (SMOOTH, cv2.INTER_LINEAR), (COARSE, cv2.INTER_NEAREST):
            cv2.resize(level.disparity, sources.shape[:0:-1], sources[source], interpolation=method)
        self._carried = features
        if index == 0:
            self._state = features

    def _misfit(self, estimate: Array) -> float:
        """A half-size map's mean distance from the checked first match, counted up to 2 pixels."""
        match, rows = self._match, np.s_[::4]
        gaps = np.minimum(cv2.absdiff(estimate[rows], match.winner[rows]), 2)
        return cv2.mean(gaps, (match.checked[rows] != REJECTED).view(np.uint8))[0]

    def _recall(self, level: Level) -> None:
        self.memory.recall(self._left, level.context[PAST])
        if self.memory.usable:
            choice.pool(self.memory.disparity, level.sources[PREVIOUS], level.stage.window)

    def _clean(self, level: Level) -> None:
        match = self._match
        cv2.filterSpeckles(match.checked, REJECTED, _SPECKLE_CELLS, _SPECKLE_STEP)
        valid = match.checked != REJECTED
        fill_rows(match.winner, valid, level.sources[FAR], level.sources[NEAR])
        level.sources[WINNER] = match.winner
        level.context[MATCH] = match.quality
        level.context[MATCH, ..., 0] = valid * np.uint8(255)
        level.context[COLOUR], level.context[RIGHT_COLOUR] = self._left.colour, self._right.colour
