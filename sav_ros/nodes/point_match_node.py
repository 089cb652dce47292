"""`point_match_node`: services that match, triangulate and measure points, and find pictures."""

import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from math import radians
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from visualization_msgs.msg import MarkerArray

from sav_ros.errors import InputError, SavError
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import to_8_bits
from sav_ros.matching.measurement import Measurements
from sav_ros.matching.point_settings import PointSettings
from sav_ros.nodes import point_messages as convert
from sav_ros.nodes.camera import CameraInput
from sav_ros.nodes.diagnostics import ERROR, OK, Diagnostics, Status
from sav_ros.nodes.markers import markers_of
from sav_ros.nodes.parameters import Parameters
from sav_ros.nodes.process import every, run_node
from sav_ros.nodes.settings import InputSettings, PointNodeSettings
from sav_ros.nodes.subscription import SILENCE_SECONDS
from sav_ros.pipeline.capture import Calibrator, Capture
from sav_ros.pipeline.decoding import image_of, nanoseconds, stamp_of
from sav_ros.pipeline.held_pair import HeldPair
from sav_ros.pipeline.history import History
from sav_ros.srv import MatchPoints, Measure, RegisterPlanar, Triangulate


class PointMatchNode(Node):
    """Converts, calls the library and answers. docs/services.md is its reference."""

    def __init__(self) -> None:
        super().__init__("point_match_node")
        self._options = Parameters(self, PointNodeSettings, self._reconfigure)
        self._camera = self._start(self._options.settings)
        _compile()
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._markers = self.create_publisher(MarkerArray, "measurements", latched)
        self._diagnostics = Diagnostics(self)
        for kind, name, answer in (
            (MatchPoints, "match_points", self._match),
            (Triangulate, "triangulate", self._triangulate),
            (Measure, "measure", self._measure),
            (RegisterPlanar, "register_planar", self._register),
        ):
            self.create_service(kind, name, partial(self._serve, answer))
        every(self, 0.25, lambda: self._camera.refresh(self._options.settings.history_frames > 0))
        every(self, 1.0, self._report)
        self.get_logger().info("ready")

    def _start(self, settings: PointNodeSettings) -> CameraInput:
        calibrator = Calibrator(settings)
        history = History(settings.history_frames, settings.history_megabytes)
        camera = CameraInput(self, settings.part(InputSettings), history.add)
        self._calibrator, self._history = calibrator, history
        self._held: HeldPair | None = None
        return camera

    def _reconfigure(self, settings: PointNodeSettings) -> None:
        before = vars(self._options.settings)
        changed = {name for name, value in vars(settings).items() if value != before[name]}
        if changed - dict(PointSettings.rules()).keys():
            old, self._camera = self._camera, self._start(settings)
            old.close()

    def _serve(self, answer: Callable[..., None], request: Any, response: Any) -> Any:
        try:
            pair = self._pair(request.frame)
            stamp = response.header.stamp
            stamp.sec, stamp.nanosec = divmod(pair.capture.stamp, 10**9)
            response.header.frame_id = pair.capture.frame_id
            answer(pair, request, response)
            response.success = True
        except SavError as error:
            response.message = str(error)
        except Exception as error:
            self.get_logger().error(traceback.format_exc())
            response.message = f"internal error: {error!r}"
        return response

    def _pair(self, frame: Any) -> HeldPair:
        left, right = frame.left_image, frame.right_image
        if left.data or right.data:
            whole = self._options.settings.side_by_side
            if not left.data or bool(right.data) == whole:
                wanted = "left_image alone" if whole else "both left_image and right_image"
                raise InputError(f"a request that carries its images needs {wanted}")
            capture = self._camera.capture(stamp_of(left), left, None if whole else right)
        elif not self._history:
            reason = self._camera.problem() or "none has come yet, or history_frames is 0"
            raise InputError(f"no frame is held: {reason}")
        else:
            capture = (
                self._history.at(stamp) if (stamp := nanoseconds(frame.stamp)) else self._latest()
            )
        if self._held is None or self._held.capture is not capture:
            self._held = HeldPair(capture, self._calibrator, own_frame=True)
        return self._held

    def _latest(self) -> Capture:
        """The caller takes it for the present, so it must not outlast the camera."""
        capture = self._history.at(0)
        if (age := time.monotonic() - capture.arrival) > SILENCE_SECONDS:
            seconds, rest = divmod(capture.stamp, 10**9)
            reason = self._camera.problem() or "none has followed"
            raise InputError(
                f"the latest pair is {age:.1f} s old: {reason}. "
                f"To use it all the same, give its stamp, {seconds}.{rest:09d}"
            )
        return capture

    @property
    def _rules(self) -> dict[str, Any]:
        return vars(self._options.settings.part(PointSettings))

    def _match(self, pair: HeldPair, request: Any, response: Any) -> None:
        pixels, options = convert.pixels_from(request.points), convert.search_from(request)
        found = pair.match(pixels, request.frame.rectified, **options, **self._rules)
        response.matches = convert.to_matches(found)

    def _triangulate(self, pair: HeldPair, request: Any, response: Any) -> None:
        left, right = map(convert.pixels_from, (request.left, request.right))
        found = pair.triangulate(left, right, request.frame.rectified, **self._rules)
        response.matches = convert.to_matches(found)

    def _measure(self, pair: HeldPair, request: Any, response: Any) -> None:
        ends, rectified = convert.ends_from(request.segments), request.frame.rectified
        if request.other_segments:
            others = convert.ends_from(request.other_segments)
            left, right = (others, ends) if request.from_right else (ends, others)
            measured = Measurements.between(pair.triangulate(left, right, rectified, **self._rules))
        else:
            measured = pair.measure(ends, rectified, **convert.search_from(request), **self._rules)
        response.measurements = convert.to_measurements(measured)
        self._markers.publish(markers_of(response.header, response.measurements))

    def _register(self, pair: HeldPair, request: Any, response: Any) -> None:
        if not request.reference.data:
            raise InputError("the request holds no reference image")
        pose = pair.locate(to_8_bits(image_of(request.reference))[0], request.frame.rectified)
        response.homography = pose.homography.ravel().tolist()
        response.inliers, response.error = pose.registration.inliers, pose.registration.error_px
        response.corners = convert.to_pixels(pose.corners)
        response.corner_positions = convert.to_points(pose.corners_xyz)
        response.pose = convert.to_pose(pose.rotation, pose.position)
        response.width, response.height = pose.size
        response.position_error = pose.range_error
        response.angle_error = radians(pose.angle_error_deg)

    def _report(self) -> None:
        problem, values = self._camera.problem(), {"frames_held": float(len(self._history))}
        self._diagnostics.report(
            frames=Status(ERROR if problem else OK, problem or "ready", values)
        )


def _compile() -> None:
    """Load or compile the kernels now, so that no request waits for them."""
    k = np.array([[64, 0, 32], [0, 64, 32], [0, 0, 1]])
    rig = StereoRig.from_matrices(k, None, k, None, np.eye(3), [-0.1, 0, 0], (64, 64))
    left = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
    capture = Capture(0, left, np.roll(left, -4, axis=1), rig=rig)
    pair = HeldPair(capture, Calibrator(InputSettings()))
    for rule in ("checked", "viame"):
        pair.measure(np.array([[24.0, 32], [48, 32]]), True, rule=rule)


def main() -> None:
    """The executable."""
    sys.exit(run_node(PointMatchNode))


if __name__ == "__main__":
    main()
