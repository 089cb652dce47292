"""The figures that need several frames but no truth, at a cost that a long recording bounds."""

from collections import defaultdict
from math import ceil

from sav_ros.evaluation.contradiction import Contradictions
from sav_ros.evaluation.glimpse import Glimpse
from sav_ros.evaluation.metrics import Figures
from sav_ros.evaluation.wobble import Wobble

_BURST, _BURSTS = 10, 16
_WOBBLE_WEIGHT = 20
"""A pixel of wobble counts as this many percent contradicted. The two miss different errors."""


class TruthFree:
    """It looks at bursts of consecutive frames, evenly spread over the `expected` ones."""

    def __init__(self, expected: int) -> None:
        self._period, self._count = max(ceil(expected / _BURSTS), _BURST), 0
        self.restart()

    def restart(self) -> None:
        """The next frame does not follow from the last."""
        self._contradictions, self._wobble = Contradictions(), Wobble()

    def add(self, glimpse: Glimpse, full_width: int) -> dict[str, Figures]:
        """The figures that this frame completes. Pixels are those of an image `full_width` wide."""
        found: dict[str, Figures] = defaultdict(dict)
        resting, self._count = self._count % self._period >= _BURST, self._count + 1
        if resting:
            self.restart()
            return found
        found.update(self._contradictions.add(glimpse))
        wobbles = self._wobble.add(glimpse)
        for name, figures in found.items():
            # Where no point can be tracked, every method is judged without its wobble.
            if name in wobbles or not wobbles:
                shares = figures["contradicted"] + figures["mismatched"]
                figures["inconsistency"] = shares + _WOBBLE_WEIGHT * wobbles.get(name, 0)
        for name, wobble in wobbles.items():
            found[name]["wobble"] = wobble * full_width / glimpse.left.shape[1]
        return found
