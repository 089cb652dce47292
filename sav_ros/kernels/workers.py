"""Threads that share out the kernels, which release the GIL."""

import weakref
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from queue import SimpleQueue
from threading import Thread
from typing import Any

import cv2


def default_count() -> int:
    """Threads worth using: more than four gain little, and a robot has other work to do."""
    return min(cv2.getNumberOfCPUs(), 4)  # which honours affinity and container limits


class Workers:
    """`count` threads, the caller's own among them. Results do not depend on the count.

    A frame hands work over ten times, so this uses bare queues: futures take twice as long.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._errands: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        for _ in range(count - 1):
            Thread(target=_serve, args=(self._errands,), name="sav_worker", daemon=True).start()
            weakref.finalize(self, self._errands.put, None)

    def each(self, *jobs: Callable[[], Any]) -> list[Any]:
        """Run the jobs side by side, each on the next free thread, and return their results."""
        if self.count == 1 or len(jobs) == 1:
            return [job() for job in jobs]
        waiting, results = list(enumerate(jobs))[::-1], [None] * len(jobs)
        done: SimpleQueue[BaseException | None] = SimpleQueue()

        def errand() -> None:
            while True:
                try:
                    index, job = waiting.pop()
                except IndexError:
                    return
                try:
                    results[index] = job()
                    done.put(None)
                except BaseException as error:
                    done.put(error)

        for _ in range(min(self.count, len(jobs)) - 1):
            self._errands.put(errand)
        errand()
        for error in [done.get() for _ in jobs]:
            if error:
                raise error
        return results

    def split(self, function: Callable[..., None], length: int, *args: Any) -> None:
        """Call `function(start, stop, *args)` on bands that together cover range(length)."""
        edges = [length * i // self.count for i in range(self.count + 1)]
        self.each(*(partial(function, *band, *args) for band in pairwise(edges)))


def _serve(errands: SimpleQueue[Callable[[], None] | None]) -> None:
    while errand := errands.get():
        errand()
        del errand  # or it would keep its jobs' owner alive, and so this thread
