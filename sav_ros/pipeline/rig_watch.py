"""When to check the rig, and when a bad reading stops the depth."""

from concurrent.futures import Future, ThreadPoolExecutor

from sav_ros.images import Array
from sav_ros.matching.rig_health import RigReading, Verdict, check_rig

_INTERVAL = 10**9


class RigWatch:
    """Checks the first pair at once, then about one a second of stamps, on a thread of its own.

    A bad reading counts only if the next pair repeats it, since one pair may hold images of
    different moments. While depth is stopped every pair is checked, so it resumes at once.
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
        self._checked = 0

    def reading(self, left: Array, right: Array, infinity_shift: float, stamp: int) -> RigReading:
        """The reading that holds for this rectified pair."""
        pair = left, right, infinity_shift, self._correct_rows
        held, found = self._reading, None
        if self._pending and (self._pending.done() or not self._live):
            found, self._pending = self._pending.result(), None
        if held is None or not held.usable or (found and not found.usable):
            found, self._checked = check_rig(*pair), stamp
        elif self._pending is None and abs(stamp - self._checked) >= _INTERVAL:
            self._pending, self._checked = self._pool.submit(check_rig, *pair), stamp
        # A blank view says nothing new about the rig.
        if held is None or (found and found.verdict is not Verdict.TOO_FEW_FEATURES):
            self._reading = found
        assert self._reading is not None
        return self._reading
