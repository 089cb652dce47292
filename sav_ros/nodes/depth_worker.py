"""The thread that runs the pipeline, so that the executor never waits for a match."""

import threading
import traceback
from collections import deque
from collections.abc import Callable
from functools import partial

from sav_ros.errors import SavError
from sav_ros.pipeline.capture import Capture
from sav_ros.pipeline.depth import DepthPipeline
from sav_ros.pipeline.frame import DepthFrame

_PAUSE_SECONDS = 1.0


class DepthWorker:
    """Holds one capture at most: a newer one replaces it. No failure ends the thread."""

    def __init__(
        self,
        pipeline: DepthPipeline,
        deliver: Callable[[DepthFrame], None],
        fail: Callable[[str, str], None],
    ) -> None:
        """Both callbacks run on the thread. `fail` gets a reason and, for our own bugs, a trace."""
        self.pipeline = pipeline
        """May be replaced at any time."""
        self.dropped = 0
        self._deliver, self._fail = deliver, fail
        self._wake = threading.Condition()
        self._newest: Capture | None = None
        self._chores: deque[Callable[[], None]] = deque()
        self._stopping = False
        self._thread = threading.Thread(target=self._work, name="sav_depth", daemon=True)
        self._thread.start()

    def offer(self, capture: Capture) -> None:
        """Make this the next capture to be matched."""
        with self._wake:
            self.dropped += self._newest is not None
            self._newest = capture
            self._wake.notify()

    def soon(self, chore: Callable[[], None]) -> None:
        """Run this before the next capture, when no frame is half done."""
        self._chores.append(chore)

    def stop(self) -> None:
        """Finish the capture in hand, and end the thread."""
        with self._wake:
            self._stopping = True
            self._wake.notify()
        self._thread.join()

    def _work(self) -> None:
        used = self.pipeline
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._newest or self._stopping, _PAUSE_SECONDS)
                capture, self._newest = self._newest, None
            if self._stopping:
                return
            while self._chores:
                self._chores.popleft()()
            if capture is None or used is not self.pipeline:
                self._attempt(used.flush)
                used = self.pipeline
            if capture is not None:
                self._attempt(partial(used.push, capture))

    def _attempt(self, frames: Callable[[], list[DepthFrame]]) -> None:
        try:
            for frame in frames():
                self._deliver(frame)
        except SavError as error:
            self._fail(str(error), "")
        except Exception as error:
            self.pipeline.reset()
            self._fail(f"internal error: {error!r}", traceback.format_exc())
