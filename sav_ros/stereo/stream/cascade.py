"""Everything that the stream model does around its network, for inference and training alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import ceil

import cv2
import numpy as np

from sav_ros.images import Array, to_grey
from sav_ros.kernels.workers import Workers
from sav_ros.stereo.stream import choice, first_match, layout, parts, repeats
from sav_ros.stereo.stream.blanks import BlankAreas
from sav_ros.stereo.stream.cells import CELLS
from sav_ros.stereo.stream.evidence import COLOUR, MATCH, PAST, RIGHT_COLOUR, Inputs, write_evidence
from sav_ros.stereo.stream.layout import COARSE, FAR, PREVIOUS, SMOOTH, Stage
from sav_ros.stereo.stream.memory import Maps, Memory
from sav_ros.stereo.stream.parts import Part
from sav_ros.stereo.stream.sgm import REJECTED, SemiGlobalMatch
from sav_ros.stereo.stream.surroundings import window_costs, write_surroundings
from sav_ros.stereo.stream.view import View, halve_words

MULTIPLE = 32
LEAST_SIDE = 128
REFINED = 1 / 4
"""The share of the image that the last stage refines in training."""
_SPECKLE_CELLS, _SPECKLE_STEP = 30, 20
# Memory is outdated once it fits the first match this many times worse than it did a frame ago, as
# when the motion was misjudged. It would then add more error than it removes.
_OUTDATED, _NOISE = 1.6, 0.1
_HOLD, _HOLD_AT_REST = 0.5, 0.8
"""The most of a change that is taken for noise. At rest, carrying the last frame adds no error."""
_SLOW = 10
"""Pixels a frame, beyond which weights of formats 1 and 2 never learned to use memory."""
_PART_CELLS = 20_000
"""The most that one thread takes through a network at once, which bounds its memory."""
_FIRST_MATCH_CELLS = 60_000


class StageMaps:
    """The maps of one stage, in its own cells. Disparities are always in full-size pixels."""

    def __init__(self, stage: Stage, height: int, width: int, passed: int) -> None:
        self.stage = stage
        shape = height // stage.stride, width // stage.stride
        sources = layout.FAR_PLANE if stage.stride == 8 else PREVIOUS
        self.sources = np.zeros((sources + 1, *shape), np.float32)
        self.context = np.zeros((4, *shape, 4), np.uint8)
        self.disparity = np.empty(shape, np.float32)
        self.features = np.empty((*shape, passed), np.uint8)
        """What it passes to the next stage."""


@dataclass(frozen=True)
class Question:
    """One part of a stage, ready for the network."""

    part: Part
    evidence: Array
    """uint8, the part's shape x channels."""
    candidates: Array
    """float32, K x cells."""


class Cascade:
    """One stream of one size, both sides multiples of `MULTIPLE` and at least `LEAST_SIDE`.

    For each frame: `begin`; for each stage, `ask` and `answer` for each of its `parts`, on any
    threads; then `finish`. The result is in `maps` until the next frame.

    The last stage refines only the share `refined` of the image, where it is needed most.
    """

    def __init__(
        self, height: int, width: int, stages: Sequence[Stage], refined: float, workers: Workers
    ) -> None:
        passed = [stage.carried for stage in stages[1:]] + [0]
        self.levels = [StageMaps(s, height, width, n) for s, n in zip(stages, passed, strict=True)]
        self._skips = layout.can_skip(stages)
        self.memory = Memory(height, width, keeps_guesses=not self._skips)
        self.maps = Maps.blank(height, width)._replace(features=self.levels[0].features)
        self._refined, self._workers = refined if self._skips else 1, workers
        self._surroundings = np.zeros((layout.SURROUNDINGS, height // 8, width // 8), np.uint8)
        self._smooth_logits = np.zeros((height // 2, width // 2), np.uint8)
        self._need = np.zeros((height // 2 // parts.TILE_ROWS, width // 2 // CELLS), np.float32)
        self._match: SemiGlobalMatch
        self._last_misfit = 0.0

    def search(self, low: float, high: float) -> None:
        """Set the range of disparities, in pixels."""
        first = int(np.floor(low / 2))
        height, width = self.maps.disparity.shape
        self._match = SemiGlobalMatch(height, width, first, int(np.ceil(high / 2)) - first)

    def begin(self, left: Array, right: Array) -> None:
        """Make the first match, look around each cell, and recall the last frame."""
        each = self._workers.each
        if left.ndim != right.ndim:  # Colours are compared, so both views must have them.
            left, right = to_grey(left), to_grey(right)
        self._left, self._right = each(partial(View.of, left), partial(View.of, right))
        each(self._track, *self._match.begin(self._left, self._right))
        self._matched = np.empty_like(self._match.winner)
        rows = len(self._matched)
        bands = parts.bands(rows, CELLS, _pairs(self._matched.size / _FIRST_MATCH_CELLS), 0)
        each(*(partial(self._first_match, band.top, band.top + len(band.kept)) for band in bands))
        each(self._recall, self._look_around)

    def parts(self, index: int, whole: bool = False) -> list[Part]:
        """Divide a stage, unless it is wanted `whole`. The first sees too far to be divided."""
        level = self.levels[index]
        height, width = level.disparity.shape
        share = self._refined if level is self.levels[-1] else 1
        count = 1 if whole or not index else _pairs(share * height * width / _PART_CELLS)
        if share < 1:
            return parts.mosaics(self._need, share, count)
        return parts.bands(height, width, count, level.stage.overlap)

    def ask(self, index: int, part: Part) -> Question:
        """The input of a stage. The first stage's is written on all threads."""
        level, match, left, right = self.levels[index], self._match, self._left, self._right
        stage, cells = level.stage, part.shape[0] * part.shape[1]
        carried = self.levels[index - 1].features if index else self.memory.carried.features
        details = [(v.quarter_detail, v.half_detail, v.detail)[index] for v in (left, right)]
        inputs = Inputs(
            stage.stride, stage.table, stage.context, stage.unread, self.memory.usable,
            level.sources, level.context.view(np.uint32), carried, self._surroundings,
            match.first, match.count, match.volume, match.winner,
            left.census, right.census, *details,
        )  # fmt: skip
        candidates = np.empty((len(stage.taps), cells), np.float32)
        evidence = np.empty((cells, stage.channels), np.uint8)
        job = len(part.slots), part.top, part.slots, inputs, candidates, evidence
        if index:
            write_evidence(0, *job)
        else:
            self._workers.split(write_evidence, *job)
        return Question(part, evidence.reshape(*part.shape, -1), candidates)

    def answer(
        self, index: int, question: Question, scores: Array, features: Array | None = None
    ) -> Array:
        """Take a part's outputs, uint8 of its shape x channels. Returns its cells' disparities."""
        level, part, memory = self.levels[index], question.part, self.memory
        chosen = np.empty(part.shape, np.float32)
        choice.choose(scores, question.candidates, level.stage.window, level.stage.reach, chosen)
        start, stop = part.kept.start, part.kept.stop
        rows = np.s_[part.top + start : part.top + stop]
        if features is None:
            half = np.empty((len(part.slots), level.disparity.shape[1]), np.float32)
            choice.scatter(part.top, part.slots, chosen, level.sources, half)
            choice.upsample(
                start, stop, part.top, part.slots, scores, half, self._smooth_logits,
                memory.usable, _HOLD_AT_REST if memory.at_rest else _HOLD, memory.carried,
                self.maps,
            )  # fmt: skip
            level.disparity[rows] = half[start:stop]
            self._refuse_repeats(2 * rows.start, 2 * rows.stop)
            return chosen
        level.disparity[rows], level.features[rows] = chosen[start:stop], features[start:stop]
        finer, finer_rows = self.levels[index + 1], np.s_[2 * rows.start : 2 * rows.stop]
        choice.enlarge(start, stop, part.top, chosen, finer.sources)
        if finer is self.levels[-1]:
            pairs = scores[start:stop].view(np.uint16)[..., layout.SMOOTH_CONFIDENCE // 2 :]
            for low in range(2):
                self._smooth_logits[low::2].view(np.uint16)[rows] = pairs[..., low]
            parts.tile_need(
                finer_rows.start, finer_rows.stop, finer.sources, self._matched, self._need
            )
        return chosen

    def finish(self) -> None:
        """Judge the blank areas, and remember this frame."""
        self._blanks.limit(self.maps.confidence)
        self.memory.keep(self._left, self._right, self._matched, self.maps)
        self._last_misfit = first_match.misfit(self.levels[-1].disparity, self._matched)

    def _first_match(self, start: int, stop: int) -> None:
        """Finish the first match on those rows, and draw every stage's sources from it."""
        match, level, rows = self._match, self.levels[-1], np.s_[start:stop]
        match.finish(start, stop)
        cv2.filterSpeckles(match.checked[rows], REJECTED, _SPECKLE_CELLS, _SPECKLE_STEP)
        maps = level.sources, level.context[MATCH], self._matched
        first_match.adopt(start, stop, match.winner, match.checked, match.quality, *maps)
        for fine, coarse in pairwise(reversed(self.levels)):
            choice.pool_sources(
                start, stop, FAR, PREVIOUS, fine.sources, coarse.sources, coarse.stage.window
            )
            start, stop = start // 2, stop // 2

    def _track(self) -> None:
        context = self.levels[-1].context
        context[COLOUR], context[RIGHT_COLOUR] = self._left.colour, self._right.colour
        self._pool_context(COLOUR, RIGHT_COLOUR)
        self.memory.track(self._left)
        self._blanks = BlankAreas(self._left.quarter)

    def _recall(self) -> None:
        memory, level = self.memory, self.levels[-1]
        guess = self.levels[1].sources[FAR]
        memory.recall(self._left, self._right, self._matched, guess, level.context[PAST])
        if memory.usable:
            previous = level.sources[PREVIOUS]
            choice.pool(memory.carried.disparity, previous, level.stage.window)
            words, filled = level.context.view(np.uint32), level.sources[FAR]
            first_match.overrule(self._matched, filled, words[MATCH], previous, words[PAST])
            misfit = first_match.misfit(previous, self._matched)
            too_fast = not self._skips and memory.trace.speed.mean() > _SLOW
            if too_fast or misfit > _OUTDATED * self._last_misfit + _NOISE:
                memory.drop(level.context[PAST])
            for fine, coarse in pairwise(reversed(self.levels)):
                choice.pool(fine.sources[PREVIOUS], coarse.sources[PREVIOUS], coarse.stage.window)
        self._pool_context(PAST)

    def _look_around(self) -> None:
        first = self.levels[0]
        self._pool_context(MATCH)
        first.sources[SMOOTH] = first.sources[COARSE] = first.sources[FAR]
        windows = window_costs(self._match.volume)
        if first.stage.leading:
            write_surroundings(
                self._match, windows, first.sources, first.context, self._surroundings
            )
        self._undecided = repeats.undecided(self._match, windows)

    def _refuse_repeats(self, start: int, stop: int) -> None:
        if self._undecided.any():
            refused = self._undecided[np.arange(start, stop) // repeats.TILE]
            self.maps.confidence[start:stop] *= ~refused.repeat(repeats.TILE, 1)

    def _pool_context(self, *kinds: int) -> None:
        for fine, coarse in pairwise(reversed(self.levels)):
            for kind in kinds:
                halve_words(
                    fine.context[kind].view(np.uint32), coarse.context[kind].view(np.uint32)
                )


def _pairs(count: float) -> int:
    """Work comes in an even number of parts, whatever the threads, so that results are the same."""
    return 2 * ceil(count / 2)
