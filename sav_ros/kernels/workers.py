"""Threads that share out the kernels, which release the GIL."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any

import cv2


def default_count() -> int:
    """Threads worth using: more than four gain little, and a robot has other work to do."""
    return min(cv2.getNumberOfCPUs(), 4)  # which honours affinity and container limits


class Workers:
    """`count` threads, the caller's own among them. Results do not depend on the count."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(max(count - 1, 1), "sav_worker")

    def each(self, *jobs: Callable[[], Any]) -> list[Any]:
        """Run the jobs side by side, and return their results."""
        if self.count == 1:
            return [job() for job in jobs]
        others = [self._pool.submit(job) for job in jobs[1:]]
        return [jobs[0](), *(other.result() for other in others)]

    def split(self, function: Callable[..., None], length: int, *args: Any) -> None:
        """Call `function(start, stop, *args)` on bands that together cover range(length)."""
        edges = [length * i // self.count for i in range(self.count + 1)]
        self.each(*(partial(function, *band, *args) for band in pairwise(edges)))
