"""`stereo_node`: stereo images in; disparity, depth, clouds and what a robot must avoid out."""

import sys
import time
from collections import deque
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from std_srvs.srv import Trigger

from sav_ros.errors import InputError
from sav_ros.images import Array, to_8_bits
from sav_ros.matching.rig_health import RigReading, Verdict
from sav_ros.nodes.camera import CameraInput
from sav_ros.nodes.depth_worker import DepthWorker
from sav_ros.nodes.diagnostics import ERROR, OK, WARN, Diagnostics, Status
from sav_ros.nodes.locator import Locator
from sav_ros.nodes.outputs import Outputs, came_raw
from sav_ros.nodes.parameters import Parameters
from sav_ros.nodes.process import OwningNode, every, run_node
from sav_ros.nodes.settings import StereoNodeSettings
from sav_ros.pipeline.capture import Capture
from sav_ros.pipeline.decoding import image_of
from sav_ros.pipeline.depth import DepthPipeline
from sav_ros.pipeline.frame import DepthFrame
from sav_ros.pipeline.packing import NAVIGATION


class _Done(NamedTuple):
    """One frame's outcome. The worker hands it over whole, so a report never sees half of it."""

    latency: float
    withheld: str


class StereoNode(OwningNode):
    """Converts, calls the pipeline and publishes. docs/nodes.md is its reference."""

    def __init__(self) -> None:
        super().__init__("stereo_node")
        self._options = Parameters(self, StereoNodeSettings, self._reconfigure)
        settings = self._options.settings
        self._own_threads = cv2.getNumThreads()
        cv2.setNumThreads(settings.depth.threads or self._own_threads)
        pipeline = DepthPipeline(settings.depth, live=True)
        self._camera = CameraInput(self, settings.camera, self._take)
        self._outputs, self._diagnostics = Outputs(self, settings.outputs), Diagnostics(self)
        self._locator = Locator(self, lambda: self._camera.problem())
        self._done: deque[_Done] = deque()
        self._failures: deque[str] = deque()
        self._last: DepthFrame | None = None
        self._remarks = {""}
        self._due, self._skipped, self._reported, self._blind = 0.0, 0, time.monotonic(), 0.0
        self._worker = DepthWorker(pipeline, self._publish, self._fail)
        self.owned.callback(self._worker.stop)
        self.create_service(Trigger, "reset", self._reset)
        every(self, 0.2, self._follow_graph)
        every(self, 1.0, self._report)
        self.get_logger().info(f"ready, with the {settings.depth.model} model")

    def _reconfigure(self, settings: StereoNodeSettings) -> None:
        # Both are built before either is used, so that a refused change leaves no trace.
        pipeline, camera, before = self._worker.pipeline, self._camera, self._options.settings
        if settings.depth != pipeline.settings:
            pipeline = DepthPipeline(settings.depth, live=True)
        if settings.camera != camera.settings:
            camera = CameraInput(self, settings.camera, self._take)
            self._camera.close()
        self._worker.pipeline, self._camera = pipeline, camera
        self._outputs.packer.configure(settings.outputs)
        if settings.depth.threads != before.depth.threads:
            self._worker.soon(
                partial(cv2.setNumThreads, settings.depth.threads or self._own_threads)
            )
        if settings.max_rate != before.max_rate:
            self._due = 0.0

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._worker.pipeline.reset()
        self._worker.soon(self._outputs.packer.surveyor.reset)
        response.success, response.message = True, "the next pair starts afresh"
        return response

    def _follow_graph(self) -> None:
        settings, wanted = self._options.settings, self._outputs.wanted()
        colour = "points2" in wanted and settings.outputs.use_color
        busy = bool(wanted) or self._locator.wanted
        self._camera.refresh(images=busy, colour=colour, infos=busy)
        if self._camera.raw or (self._last and came_raw(self._last)):
            self._outputs.advertise_rectified(settings.camera.left_namespace)

    def _take(self, capture: Capture) -> None:
        if rate := self._options.settings.max_rate:
            if capture.arrival < self._due:
                return
            self._due = max(self._due + 1 / rate, capture.arrival + 0.5 / rate)
        self._worker.offer(capture)

    def _publish(self, frame: DepthFrame) -> None:
        wanted = self._outputs.wanted()
        for topic in wanted:
            self._outputs.send(topic, frame, self._colour(frame) if topic == "points2" else None)
        self._locator.add(frame)
        withheld = frame.fault if set(NAVIGATION) & set(wanted) else ""
        self._last = frame  # first, so that whoever finds an outcome also finds a frame
        self._done.append(_Done(time.monotonic() - frame.source.capture.arrival, withheld))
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
        done, failures = _drained(self._done), _drained(self._failures)
        now, last = time.monotonic(), self._last
        self._skipped += len(failures)
        values = {
            "rate_hz": len(done) / (now - self._reported),
            "dropped_pairs": self._worker.dropped,
            "unpaired_images": self._camera.pairer.orphans,
            "bad_messages": self._skipped,
        }
        self._reported = now
        if done and last:
            values["latency_ms"] = 1000 * float(np.median([each.latency for each in done]))
            values["valid_percent"] = 100 * float(last.valid.mean())
            values["blind_distance_m"] = last.blind_distance
        statuses = {"depth": Status(*self._verdict(done, last, failures), values)}
        if last:
            statuses["rig"] = _rig_status(last.source.health)
        if unplaced := _drained(self._locator.unplaced):
            statuses["objects"] = Status(WARN, unplaced[-1], {"unplaced_messages": len(unplaced)})
        self._diagnostics.report(**statuses)
        optics = last.source.optics if last else None
        for remark in {self._camera.remark(), optics.remark if optics else ""} - self._remarks:
            self._remarks.add(remark)
            self.get_logger().warning(remark)

    def _verdict(
        self, done: list[_Done], last: DepthFrame | None, failures: list[str]
    ) -> tuple[bytes, str]:
        wanted = self._outputs.wanted()
        if failures:
            return WARN if done else ERROR, failures[-1]
        if not (wanted or self._locator.wanted):
            return OK, "idle: no output has a subscriber"
        if problem := self._camera.problem():
            return ERROR, problem
        if not (done and last):
            return OK, "waiting for the next pair's result"
        if fault := last.fault or max(each.withheld for each in done):
            return ERROR, fault
        floorless = self._outputs.packer.surveyor.warning if set(NAVIGATION) & set(wanted) else ""
        warning = last.too_near or floorless
        return (WARN, warning) if warning else (OK, "publishing")


def _drained(queue: deque) -> list:
    return [queue.popleft() for _ in range(len(queue))]


def _rig_status(reading: RigReading) -> Status:
    names = "misalignment_px", "offset_px", "roll_deg", "matches"
    values = {name: getattr(reading, name) for name in names}
    level = WARN if reading.verdict is Verdict.NEEDS_CALIBRATING else OK
    return Status(level if reading.usable else ERROR, reading.message, values)


def main() -> None:
    """The executable."""
    sys.exit(run_node(StereoNode))


if __name__ == "__main__":
    main()
