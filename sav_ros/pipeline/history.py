"""Recent captures, held so that a request can name the one that somebody clicked on."""

from collections import OrderedDict

import numpy as np

from sav_ros.errors import InputError
from sav_ros.pipeline.capture import Capture
from sav_ros.pipeline.side_watch import SideWatch, sampled_rows

_SAMPLED_BYTES = 4000
_RECENT = 5


class History:
    """The newest captures that fit both limits. They stay undecoded."""

    def __init__(self, frames: int, megabytes: int) -> None:
        self._frames, self._budget = frames, megabytes << 20
        self._held: OrderedDict[int, Capture] = OrderedDict()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._held)

    def add(self, capture: Capture) -> None:
        """Hold a live capture. If time has gone back, the older ones belong to another run."""
        if self._held and capture.stamp <= next(reversed(self._held)):
            self._held.clear()
            self._bytes = 0
        self._held[capture.stamp] = capture
        self._bytes += _size(capture)
        while len(self._held) > self._frames or (
            len(self._held) > 1 and self._bytes > self._budget
        ):
            self._bytes -= _size(self._held.popitem(last=False)[1])

    def at(self, stamp: int) -> Capture:
        """The capture with exactly that left stamp, in nanoseconds; for 0, the latest.

        At least one must be held. A frozen side, or one image on both, is an `InputError`.
        """
        oldest, newest = next(iter(self._held)), next(reversed(self._held))
        if stamp and stamp not in self._held:
            raise InputError(
                f"no frame with stamp {_seconds(stamp)} is held; the {len(self)} held run from "
                f"{_seconds(oldest)} to {_seconds(newest)}. To hold more, raise history_frames "
                "and history_megabytes"
            )
        self._check_sides(stamp or newest)
        return self._held[stamp or newest]

    def _check_sides(self, stamp: int) -> None:
        """Decodes nothing unless a side's bytes repeat while the other's change, or equal them."""
        if self._held[stamp].right is None:
            return
        earlier = (each for at, each in reversed(self._held.items()) if at <= stamp)
        moments = [next(earlier)]
        latest = last = _marks(moments[0])
        before: list[Capture] = []
        for capture in earlier:
            marks = _marks(capture)
            if marks[0] != latest[0] and marks[1] != latest[1]:
                before = [capture]
                break
            if marks != last:
                moments.append(capture)
            last = marks
        if len(moments) > 1 or latest[0] == latest[1]:
            watch, fault = SideWatch(), None
            for capture in reversed([*moments[:_RECENT], *moments[_RECENT:][-1:], *before]):
                fault = watch.fault(list(map(sampled_rows, capture.images())))
            if fault:
                raise InputError(fault.message)


def _marks(capture: Capture) -> list[bytes]:
    sides = (np.frombuffer(image.data, np.uint8) for image in (capture.left, capture.right))
    return [data[:: len(data) // _SAMPLED_BYTES | 1].tobytes() for data in sides]


def _size(capture: Capture) -> int:
    return sum(len(image.data) for image in (capture.left, capture.right) if image is not None)


def _seconds(stamp: int) -> str:
    return "{}.{:09d}".format(*divmod(stamp, 10**9))
