"""Pairing left and right images by their stamps."""

from collections import deque
from itertools import pairwise
from math import inf
from typing import Any

from sav_ros.pipeline.settings import CameraSettings

LEFT, RIGHT = 0, 1
_ONE_MOMENT = 200_000
"""Nanoseconds. Triggered sensors that are stamped one by one, as an OAK's are, differ by less."""


class Pairer:
    """Gives each pair as soon as its second image arrives. Stamps are nanoseconds."""

    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._waiting: list[deque[tuple[int, Any]]] = [deque(), deque()]
        self._recent: list[deque[int]] = [deque(maxlen=32), deque(maxlen=32)]
        self.received = [0, 0]
        """Images so far, left and right."""
        self.orphans = 0
        """Images given up for want of a partner."""
        self.unstamped = False
        """Whether the last image was the second of its side with a stamp of zero."""
        self._smallest_gap = inf

    def add(self, side: int, stamp: int, image: Any) -> tuple[int, Any, Any] | None:
        """The left stamp and both images, if this image completes a pair."""
        self.received[side] += 1
        own, others, recent = self._waiting[side], self._waiting[1 - side], self._recent[side]
        # Simulated time starts at 0, so one such stamp is fine; a second says that there are none.
        self.unstamped = stamp == 0 and bool(recent) and recent[-1] == 0
        if recent and stamp <= recent[-1]:
            self.orphans += 1 if stamp == recent[-1] else len(own)
            if stamp == recent[-1]:
                return None
            own.clear()
            recent.clear()
        recent.append(stamp)
        gaps = [abs(other - stamp) for other, _ in others]
        gap = min(gaps, default=inf)
        self._smallest_gap = min(self._smallest_gap, gap)
        if gap > self._tolerance():
            own.append((stamp, image))
            if len(own) > self._settings.queue_size:
                own.popleft()
                self.orphans += 1
            return None
        skipped = gaps.index(gap)  # type: ignore[arg-type]
        self.orphans += skipped + len(own)
        own.clear()
        partner_stamp, partner = [others.popleft() for _ in range(skipped + 1)][-1]
        self._smallest_gap = inf
        return (stamp, image, partner) if side == LEFT else (partner_stamp, partner, image)

    def why_unpaired(self) -> str:
        """The reason that images arrive on both sides but make no pairs."""
        counts = f"{self.received[LEFT]} left and {self.received[RIGHT]} right images"
        if self.unstamped:
            return f"{counts} arrived, but their stamps are all zero: the driver must stamp them"
        if self._smallest_gap == inf:
            return f"{counts} arrived, but their stamps do not advance"
        if self._smallest_gap <= self._tolerance():
            return f"{counts} arrived, but one side runs late: raise queue_size"
        fix = "raise approximate_sync_tolerance_seconds, or queue_size if one side runs late"
        return (
            f"{counts} arrived, but their stamps do not match; the smallest gap is "
            f"{self._smallest_gap / 1e6:.3g} ms: "
            f"{fix if self._settings.approximate_sync else 'set approximate_sync to true'}"
        )

    def _tolerance(self) -> float:
        if not self._settings.approximate_sync:
            return _ONE_MOMENT
        # Within half a frame, no later image can be a better partner, so there is no need to wait.
        # Drops lengthen steps, so a frame is one of the shortest; the very shortest may be bursts.
        steps = [sorted(b - a for a, b in pairwise(stamps)) for stamps in self._recent]
        half_frame = min((side[len(side) // 10] / 2 for side in steps if side), default=inf)
        stated = self._settings.approximate_sync_tolerance_seconds * 1e9
        return min(stated, half_frame) if stated else half_frame if half_frame < inf else 1e6
