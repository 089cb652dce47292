"""What `StereoMatcher` asks of a model."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from sav_ros.images import Array
from sav_ros.stereo.result import StereoResult

Pair = tuple[Array, Array]


class Model(Protocol):
    """The methods of `StereoMatcher`, on checked pairs of one size.

    A model that never looks ahead subclasses this and writes `process` and `reset`.
    """

    def process(self, left: Array, right: Array) -> StereoResult: ...

    def reset(self) -> None: ...

    def process_clip(self, pairs: Iterable[Pair]) -> Iterator[StereoResult]:
        return (self.process(left, right) for left, right in pairs)

    def push(self, left: Array, right: Array) -> list[StereoResult]:
        return [self.process(left, right)]

    def flush(self) -> list[StereoResult]:
        return []
