"""`stereo_node`: stereo images in; disparity, depth and clouds out."""

import sys
import time
from collections import deque

import cv2
import numpy as np
from std_srvs.srv import Trigger

from sav_ros.errors import InputError
from sav_ros.images import Array, to_8_bits
from sav_ros.matching.rig_health import RigReading, Verdict
from sav_ros.nodes.camera import CameraInput
from sav_ros.nodes.depth_worker import DepthWorker
from sav_ros.nodes.diagnostics import ERROR, OK, WARN, Diagnostics, Status
from sav_ros.nodes.outputs import Outputs
from sav_ros.nodes.parameters import Parameters
from sav_ros.nodes.process import OwningNode, every, run_node
from sav_ros.nodes.settings import InputSettings, StereoNodeSettings
from sav_ros.pipeline.capture import Capture
from sav_ros.pipeline.decoding import image_of
from sav_ros.pipeline.depth import DepthPipeline
from sav_ros.pipeline.frame import DepthFrame
from sav_ros.pipeline.settings import DepthSettings

_RIG_LEVELS = {Verdict.NEEDS_CALIBRATING: WARN, Verdict.RUINS_MATCHING: ERROR}
_LEAST_VALID_PERCENT = 1


class StereoNode(OwningNode):
    """Converts, calls the pipeline and publishes. docs/nodes.md is its reference."""

    def __init__(self) -> None:
        super().__init__("stereo_node")
        self._options = Parameters(self, StereoNodeSettings, self._reconfigure)
        settings = self._options.settings
        if settings.threads:
            cv2.setNumThreads(settings.threads)
        pipeline = DepthPipeline(settings.part(DepthSettings), live=True)
        self._camera = CameraInput(self, settings.part(InputSettings), self._take)
        self._outputs, self._diagnostics = Outputs(self, settings), Diagnostics(self)
        self._latencies: deque[float] = deque()
        self._failures: deque[str] = deque()
        self._last: DepthFrame | None = None
        self._due, self._skipped, self._reported, self._blind = 0.0, 0, time.monotonic(), 0.0
        self._worker = DepthWorker(pipeline, self._publish, self._fail)
        self.owned.callback(self._worker.stop)
        self.create_service(Trigger, "reset", self._reset)
        every(self, 0.2, self._follow_graph)
        every(self, 1.0, self._report)
        self.get_logger().info(f"ready, with the {settings.model} model")

    def _reconfigure(self, settings: StereoNodeSettings) -> None:
        # Both are built before either is used, so that a refused change leaves no trace.
        pipeline, camera = self._worker.pipeline, self._camera
        if settings.part(DepthSettings) != pipeline.settings:
            pipeline = DepthPipeline(settings.part(DepthSettings), live=True)
        if settings.part(InputSettings) != camera.settings:
            camera = CameraInput(self, settings.part(InputSettings), self._take)
            self._camera.close()
        self._worker.pipeline, self._camera = pipeline, camera
        self._outputs.configure(settings)

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._worker.pipeline.reset()
        response.success, response.message = True, "the next pair starts afresh"
        return response

    def _follow_graph(self) -> None:
        settings, wanted = self._options.settings, self._outputs.wanted()
        colour = "points2" in wanted and settings.use_color
        self._camera.refresh(images=bool(wanted), colour=colour, infos=bool(wanted))
        if self._camera.raw:
            self._outputs.advertise_rectified(settings.left_namespace)

    def _take(self, capture: Capture) -> None:
        if rate := self._options.settings.max_rate:
            if capture.arrival < self._due:
                return
            self._due = max(self._due + 1 / rate, capture.arrival + 0.5 / rate)
        self._worker.offer(capture)

    def _publish(self, frame: DepthFrame) -> None:
        for topic in self._outputs.wanted():
            self._outputs.send(topic, frame, self._colour(frame) if topic == "points2" else None)
        self._latencies.append(time.monotonic() - frame.source.capture.arrival)
        self._last = frame
        if frame.blind_distance != self._blind:
            self._blind = frame.blind_distance
            self.get_logger().info(
                "searching disparities {} to {}: ".format(*frame.source.limits)
                + f"anything nearer than {self._blind:.2f} m is invalid"
            )

    def _colour(self, frame: DepthFrame) -> Array | None:
        message = self._camera.colour_at(frame.source.capture.stamp)
        try:
            return None if message is None else to_8_bits(image_of(message))[0]
        except InputError as error:
            self._fail(f"the colour image is unusable: {error}", "")
            return None

    def _fail(self, reason: str, trace: str) -> None:
        self._failures.append(reason)
        if trace:
            self.get_logger().error(trace, throttle_duration_sec=10)

    def _report(self) -> None:
        now, last = time.monotonic(), self._last
        latencies, failures = _drained(self._latencies), _drained(self._failures)
        self._skipped += len(failures)
        values = {
            "rate_hz": len(latencies) / (now - self._reported),
            "dropped_pairs": self._worker.dropped,
            "unpaired_images": self._camera.pairer.orphans,
            "bad_messages": self._skipped,
        }
        self._reported = now
        if latencies and last:
            values["latency_ms"] = 1000 * float(np.median(latencies))
            values["valid_percent"] = 100 * float(last.valid.mean())
            values["blind_distance_m"] = last.blind_distance
        statuses = {"depth": Status(*self._verdict(failures, values), values)}
        if last:
            statuses["rig"] = _rig_status(last.source.health)
        self._diagnostics.report(**statuses)

    def _verdict(self, failures: list[str], values: dict[str, float]) -> tuple[bytes, str]:
        if failures:
            return WARN if values["rate_hz"] else ERROR, failures[-1]
        if not self._outputs.wanted():
            return OK, "idle: no output has a subscriber"
        if problem := self._camera.problem():
            return ERROR, problem
        if not (values["rate_hz"] and self._last):
            return OK, "waiting for the next pair's result"
        if not self._last.source.health.usable:
            return ERROR, self._last.source.health.message
        if values["valid_percent"] < _LEAST_VALID_PERCENT:
            return WARN, "almost nothing matches: the view is dark, blank, covered or too near"
        return OK, "publishing"


def _drained(queue: deque) -> list:
    return [queue.popleft() for _ in range(len(queue))]


def _rig_status(reading: RigReading) -> Status:
    names = "misalignment_px", "offset_px", "roll_deg", "matches"
    values = {name: getattr(reading, name) for name in names}
    return Status(_RIG_LEVELS.get(reading.verdict, OK), reading.message, values)


def main() -> None:
    """The executable."""
    sys.exit(run_node(StereoNode))


if __name__ == "__main__":
    main()
