"""When to check the rig, and when a bad reading stops the depth."""

from concurrent.futures import Future, ThreadPoolExecutor
from math import radians

from sav_ros.images import Array
from sav_ros.matching.rig_health import RigReading, Verdict, check_rig

_INTERVAL = 10**9
_UNSURE_INTERVAL = 10**9 // 5
_SAME_PX = 0.15


class RigWatch:
    """Checks the first pair at once, then about one a second of stamps, on a thread of its own.

    A reading that stops depth or moves rows counts only if the next pair repeats it, since one
    pair may hold images of different moments. While depth is stopped every pair is checked, so it
    resumes at once.
    """

    def __init__(self, correct_rows: bool, live: bool) -> None:
        """Unless `live`, it waits for each reading, so that results never depend on timing."""
        self._correct_rows, self._live = correct_rows, live
        self._pool = ThreadPoolExecutor(1, "sav_rig")
        self.reset()

    def reset(self) -> None:
        """Forget the rig."""
        self._reading: RigReading | None = None
        self._pending: Future[RigReading] | None = None
        self._due = 0

    def reading(self, left: Array, right: Array, infinity_shift: float, stamp: int) -> RigReading:
        """The reading that holds for this rectified pair."""
        pair = left, right, infinity_shift, self._correct_rows
        held, found = self._reading, None
        if self._pending and (self._pending.done() or not self._live):
            found, self._pending = self._pending.result(), None
        if found and held and _same_correction(found, held, left.shape[1]):
            found = None  # so that the right image does not twitch with each reading's noise
        if held is None or not held.usable or (found and (found.realign or not found.usable)):
            found = check_rig(*pair)
            unconfirmed = held is None and found.realign
            self._due = stamp if unconfirmed else stamp + _interval(found)
        elif self._pending is None and stamp >= self._due:
            self._pending = self._pool.submit(check_rig, *pair)
            self._due = stamp + _interval(found or held)
        # Few matches do not show that a rig is still sound, nor that a fault has gone.
        unseen = found is not None and found.verdict is Verdict.TOO_FEW_FEATURES
        if found and not (unseen and held and (held.realign or not held.usable)):
            self._reading = found
        assert self._reading is not None
        return self._reading


def _interval(reading: RigReading) -> int:
    return _UNSURE_INTERVAL if reading.verdict is Verdict.TOO_FEW_FEATURES else _INTERVAL


def _same_correction(first: RigReading, second: RigReading, width: int) -> bool:
    if not (first.realign and second.realign):
        return False
    at_edge = radians(abs(first.roll_deg - second.roll_deg)) * width / 2
    return max(abs(first.offset_px - second.offset_px), at_edge / 2) < _SAME_PX
