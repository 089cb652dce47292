"""`replay_node`: plays a recording's stereo pairs on the usual camera topics, with its clock."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from sav_ros.errors import CalibrationError, SettingsError
from sav_ros.geometry.rectification import Optics
from sav_ros.nodes.camera_output import CameraOutput
from sav_ros.nodes.parameters import Parameters
from sav_ros.nodes.process import Finished, OwningNode, every, run_node
from sav_ros.nodes.settings import ReplaySettings
from sav_ros.pipeline.capture import Calibrator, Capture
from sav_ros.pipeline.preparation import LONG_GAP
from sav_ros.recordings.opening import open_recording

_TICK_SECONDS = 0.004
_SETTLE_SECONDS = 0.5
"""Given to subscribers to connect before the first pair, and to take the last."""


class ReplayNode(OwningNode):
    """It ends, with status 0, when the recording does."""

    def __init__(self) -> None:
        super().__init__("replay_node")
        self._settings = Parameters(self, ReplaySettings).settings
        if not self._settings.bag:
            raise SettingsError("bag is not set: name the recording to play")
        self._recording = open_recording([Path(self._settings.bag)], self._settings)
        self.owned.callback(self._recording.close)
        self._calibrator = Calibrator(self._settings)
        first = next(self._recording.decoded()).capture
        self._camera = CameraOutput(self, not self._optics(first).rectified)
        self._clock_topic = self.create_publisher(Clock, "/clock", 1)
        self._steps = self._play()
        every(self, _TICK_SECONDS, lambda: next(self._steps))

    def _optics(self, capture: Capture) -> Optics:
        optics = self._calibrator.optics(capture, capture.images())
        if optics is None:
            raise CalibrationError(f"{self._settings.bag} has no calibration: set calibration")
        return optics

    def _play(self) -> Iterator[None]:
        """Yields whenever it has to wait."""
        if self._settings.wait:
            self.get_logger().info("waiting for a subscriber to one of stereo_node's outputs")
            while not self._heard():
                yield from _pause(0.1)
        yield from _pause(_SETTLE_SECONDS)
        yield from self._once()
        while self._settings.loop:
            yield from self._once()
        yield from _pause(_SETTLE_SECONDS)
        raise Finished

    def _once(self) -> Iterator[None]:
        due, last, rate = time.monotonic(), None, self._settings.rate
        for sample in self._recording.decoded():
            capture = sample.capture
            step = min(max(capture.stamp - (capture.stamp if last is None else last), 0), LONG_GAP)
            due, last = due + step / 1e9 / rate, capture.stamp
            yield
            while (early := due - time.monotonic()) > 0:
                self._tell_time(capture.stamp - min(int(early * rate * 1e9), step))
                yield
            self._tell_time(capture.stamp)
            self._camera.send(last, capture.frame_id, capture.images(), self._optics(capture))
        for note in self._recording.notes:
            self.get_logger().warning(note)

    def _tell_time(self, stamp: int) -> None:
        self._clock_topic.publish(Clock(clock=Time(nanoseconds=max(stamp, 0)).to_msg()))

    def _heard(self) -> bool:
        listeners = self.get_subscriptions_info_by_topic(self._camera.images[-1].topic_name)
        return any(each.node_name == "stereo_node" for each in listeners)


def _pause(seconds: float) -> Iterator[None]:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield


def main() -> None:
    """The executable."""
    sys.exit(run_node(ReplayNode))


if __name__ == "__main__":
    main()
