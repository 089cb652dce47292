"""Whether one method is clearly better than another, on the frames that both have."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

from sav_ros.evaluation.figures import NO_DEPTH
from sav_ros.evaluation.metrics import Figures

RANKED_BY = "bad2", "inconsistency"
"""The first of these that was measured decides."""
_CLEAR_RATIO = {"bad2": 0.97, "inconsistency": 0.9}
_LEAST_GAP = 0.2  # in the figure's own unit
_LEAST_FRAMES = 3
_PLAIN_RATIO = 0.5  # for fewer frames than that
_LEAST_WINS = 0.7


@dataclass
class _Duel:
    """Sums over the frames on which two methods both have a figure."""

    frames: int = 0
    wins: int = 0
    own: float = 0
    other: float = 0
    more_mismatched: float = 0


class Ranking:
    """Its memory does not grow with the number of frames."""

    def __init__(self, methods: Sequence[str]) -> None:
        self._methods = list(methods)
        self._duels: dict[tuple[str, str, str], _Duel] = defaultdict(_Duel)
        self._measured: set[str] = set()

    def add(self, figures: Mapping[str, Figures]) -> None:
        """Count one frame's figures, by method."""
        for key in RANKED_BY:
            # Where no method has depth, there is nothing to be better at.
            having = {name: each for name, each in figures.items() if key in each}
            if all(each["density"] < NO_DEPTH for each in having.values()):
                continue
            self._measured.add(key)
            for (a, own), (b, other) in permutations(having.items(), 2):
                duel = self._duels[key, a, b]
                duel.frames += 1
                duel.wins += own[key] < other[key]
                duel.own += own[key]
                duel.other += other[key]
                duel.more_mismatched += own.get("mismatched", 0) - other.get("mismatched", 0)

    @property
    def figure(self) -> str | None:
        """What the methods are ranked by; None if nothing can rank them."""
        return next((key for key in RANKED_BY if key in self._measured), None)

    def beats(self, a: str, b: str) -> bool:
        """Whether `a` is clearly the better."""
        if (key := self.figure) is None:
            return False
        duel = self._duels[key, a, b]
        gap = duel.other - duel.own
        if duel.own >= _CLEAR_RATIO[key] * duel.other or gap < _LEAST_GAP * duel.frames:
            return False
        # A map can buy steadiness by ignoring the images, so mismatches count once more.
        return key == "bad2" or (
            (duel.frames >= _LEAST_FRAMES or duel.own < _PLAIN_RATIO * duel.other)
            and duel.wins >= _LEAST_WINS * duel.frames
            and gap > duel.more_mismatched
        )

    def summary(self) -> dict[str, Any]:
        """The figure; the methods, best first; and how the first does against each other one."""
        if (key := self.figure) is None:
            return {"figure": None, "order": self._methods, "duels": {}}

        # Methods that cannot be told apart stay in the order in which they were given.
        losses = {a: sum(self.beats(b, a) for b in self._methods if b != a) for a in self._methods}
        first, *rest = order = sorted(self._methods, key=lambda name: losses[name])
        duels = {
            name: {
                "frames": duel.frames,
                "first": duel.own / duel.frames if duel.frames else None,
                "other": duel.other / duel.frames if duel.frames else None,
                "clear": self.beats(first, name),
            }
            for name in rest
            for duel in [self._duels[key, first, name]]
        }
        return {"figure": key, "order": order, "duels": duels}
