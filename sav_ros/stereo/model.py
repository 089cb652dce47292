"""What `StereoMatcher` asks of a model."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from sav_ros.images import Array
from sav_ros.stereo.result import StereoResult

Pair = tuple[Array, Array]


class Model(Protocol):
    """The methods of `StereoMatcher`, on checked pairs of one size.

    A model that never looks ahead subclasses this and writes `process`, `reset` and `set_range`.
    """

    def process(self, left: Array, right: Array) -> StereoResult: ...

    def reset(self) -> None: ...

    def set_range(self, low: int, high: int) -> None:
        """Search from `low` to below `high` from now on. `reset` follows."""

    def process_clip(self, pairs: Iterable[Pair]) -> Iterator[StereoResult]:
        return (self.process(left, right) for left, right in pairs)

    def push(self, left: Array, right: Array) -> list[StereoResult]:
        return [self.process(left, right)]

    def flush(self) -> list[StereoResult]:
        return []


def from_zero(right: Array, low: int) -> Array:
    """The right image moved so that a disparity of `low` becomes 0, where networks begin."""
    return right.take(np.arange(right.shape[1]) - low, axis=1, mode="clip") if low else right
