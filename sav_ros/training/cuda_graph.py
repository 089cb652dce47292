"""Replaying a small network's step, whose thousand kernels take longer to launch than to run."""

from collections.abc import Callable
from typing import Generic, TypeVar

import torch

_Result = TypeVar("_Result")
_REHEARSALS = 3
"""Calls that compile, tune and allocate, which a recording must not do."""


class Recorded(Generic[_Result]):
    """Calls `work` a few times, and from then on replays its kernels on the same memory."""

    def __init__(self, work: Callable[[], _Result]) -> None:
        self._work, self._calls = work, 0
        self._graph, self._stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        self._result: _Result

    def __call__(self) -> _Result:
        self._calls += 1
        if self._calls <= _REHEARSALS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                result = self._work()
            torch.cuda.current_stream().wait_stream(self._stream)
            return result
        if self._calls == _REHEARSALS + 1:
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._result = self._work()
        self._graph.replay()
        return self._result
