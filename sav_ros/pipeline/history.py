"""Recent captures, held so that a request can name the one that somebody clicked on."""

from collections import OrderedDict

from sav_ros.errors import InputError
from sav_ros.pipeline.capture import Capture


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

        At least one must be held.
        """
        oldest, newest = next(iter(self._held)), next(reversed(self._held))
        if stamp and stamp not in self._held:
            raise InputError(
                f"no frame with stamp {_seconds(stamp)} is held; the {len(self)} held run from "
                f"{_seconds(oldest)} to {_seconds(newest)}. To hold more, raise history_frames "
                "and history_megabytes"
            )
        return self._held[stamp or newest]


def _size(capture: Capture) -> int:
    return sum(len(image.data) for image in (capture.left, capture.right) if image is not None)


def _seconds(stamp: int) -> str:
    return "{}.{:09d}".format(*divmod(stamp, 10**9))
