"""The subscriber of `sav demo`: it scores each matcher's disparity topic in turn."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rclpy.node import Node
from stereo_msgs.msg import DisparityImage

from sav_ros.demo.clip import LOOP, MATCHERS, DemoClip, DemoScores
from sav_ros.nodes.parameters import Parameters
from sav_ros.nodes.process import Finished, run_node
from sav_ros.pipeline.decoding import pixels_of, stamp_of
from sav_ros.settings import Settings, setting

_SETTLE = 5 * 10**8


@dataclass(frozen=True)
class _ViewerSettings(Settings):
    picture: str = setting("demo.png", "Where the side-by-side picture goes.")


class DemoViewer(Node):
    """A stereo_node with no subscriber is idle, so each is timed with the CPU to itself."""

    def __init__(self) -> None:
        super().__init__("demo_viewer")
        self._picture = Path(Parameters(self, _ViewerSettings).settings.picture)
        self._scores, self._waiting = DemoScores(DemoClip()), list(MATCHERS)
        self._listen()

    def _listen(self) -> None:
        self._first = 0
        self._heard: list[tuple[Any, int]] = []
        topic = f"{self._waiting[0]}/disparity"
        self._subscription = self.create_subscription(DisparityImage, topic, self._hear, 2)

    def _hear(self, message: Any) -> None:
        stamp = stamp_of(message)
        self._first = self._first or stamp + _SETTLE
        if stamp < self._first + LOOP:
            if stamp >= self._first:
                self._heard.append((message, time.time_ns() - stamp))
            return
        self.destroy_subscription(self._subscription)
        matcher = self._waiting.pop(0)
        for each, latency in self._heard:
            self._scores.add(matcher, stamp_of(each), pixels_of(each.image), latency)
        if self._waiting:
            self._listen()
            return
        self._scores.save_picture(self._picture)
        print(self._scores.table(), flush=True)
        raise Finished


if __name__ == "__main__":
    sys.exit(run_node(DemoViewer))
