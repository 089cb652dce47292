"""Noticing a camera that has frozen, or one image that comes as both. It reads a few rows."""

from dataclasses import dataclass

import cv2
import numpy as np

from sav_ros.images import Array, to_grey
from sav_ros.matching.rig_health import RigReading, Verdict

_ROWS = 48
_MOVED_LEVELS = 16
"""A change in a pixel that is more than noise or compression."""
_EDGE_LEVELS = 6
# Shares of the pixels. What only one camera sees, behind a pillar, stays below the second.
_SOME, _MUCH = 0.005, 0.1
_NOISY_REPEATS = 5


def sampled_rows(image: Array) -> Array:
    """Some whole rows, in grey. Both views of a thing cross the same ones, however thin it is."""
    return to_grey(np.array(image[:: -(-len(image) // _ROWS)]))


def is_blank(rows: Array) -> bool:
    """Whether almost nothing changes along the rows."""
    return rows.shape[1] < 3 or _differing(rows[:, 2:], rows[:, :-2], _EDGE_LEVELS) < _SOME


def _differing(first: Array, second: Array, levels: int) -> float:
    return int(np.count_nonzero(cv2.absdiff(first, second) > levels)) / first.size


@dataclass
class _Repeat:
    """One side since its image last changed."""

    own: Array
    other: Array
    """The other side's rows at that time."""
    was_changing: bool = False
    changes: int = 0
    """The other side's since then."""
    frozen: bool = False


class SideWatch:
    """A side is frozen if it repeats exactly while what both cameras see changes in the other.

    A simulator's still scene repeats both sides, and passes.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget both sides."""
        self._last: list[Array] = []
        self._repeats: list[_Repeat] = []

    def skip(self) -> None:
        """The next pair may show another scene. A frozen side stays so until it changes."""
        if not any(each.frozen for each in self._repeats):
            self.reset()

    def fault(self, rows: list[Array]) -> RigReading | None:
        """Why a pair is unusable, from the `sampled_rows` of its images as they came."""
        if not self._last or self._last[0].shape != rows[0].shape:
            self._repeats = [_Repeat(rows[0], rows[1]), _Repeat(rows[1], rows[0])]
        else:
            changed = [_differing(*pair, 0) for pair in zip(rows, self._last, strict=True)]
            self._repeats = [self._followed(side, rows, changed) for side in (0, 1)]
        self._last = rows
        if np.array_equal(rows[0], rows[1]) and not is_blank(rows[0]):
            message = "the left and right images are the same picture: check the topics or files"
            return RigReading(Verdict.DUPLICATED, message, 0)
        for name, repeat in zip(("left", "right"), self._repeats, strict=True):
            if repeat.frozen:
                message = (
                    f"the {name} camera is {'covered or ' * is_blank(repeat.own)}frozen: its "
                    "image repeats exactly while the other one changes"
                )
                return RigReading(Verdict.FROZEN, message, 0)
        return None

    def _followed(self, side: int, rows: list[Array], changed: list[float]) -> _Repeat:
        repeat, own, other = self._repeats[side], rows[side], rows[1 - side]
        if changed[side] and not repeat.frozen:
            return _Repeat(own, other, was_changing=True)
        # The other camera alone sees a strip at its outer edge.
        strip = other.shape[1] // 4
        shared = np.s_[:, strip:] if side else np.s_[:, : other.shape[1] - strip]
        moved = _differing(other[shared], repeat.other[shared], _MOVED_LEVELS)
        if changed[side]:
            # A video's key frame changes a frozen picture a little.
            held = moved > _MUCH and _differing(own, repeat.own, _MOVED_LEVELS) < _SOME
            return repeat if held else _Repeat(own, other, was_changing=True)
        repeat.changes += changed[1 - side] > 0
        # One step in one side of a still scene is an edit or a knock, not a camera that runs on.
        running = repeat.changes > (not repeat.was_changing)
        noisy = repeat.changes >= _NOISY_REPEATS and changed[1 - side] > 3 * _MUCH
        repeat.frozen = noisy or (running and moved > (_SOME if changed[1 - side] else _MUCH))
        return repeat
