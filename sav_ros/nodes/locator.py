"""Objects in space, for `stereo_node`: the `locate` service, and `detections` to `objects`."""

import time
import traceback
from collections import deque
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import Point, Vector3
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future

from sav_ros.errors import InputError, SavError
from sav_ros.matching.objects import load_kernels
from sav_ros.msg import LocatedObject
from sav_ros.nodes.messages import message_type
from sav_ros.nodes.process import every
from sav_ros.pipeline.decoding import nanoseconds, pixels_of, stamp_of
from sav_ros.pipeline.frame import DepthFrame
from sav_ros.pipeline.held_frames import HeldFrames
from sav_ros.srv import Locate

_AWAKE_SECONDS = 60.0
_PATIENCE_SECONDS = 5.0
_MAX_WAITING = 30
_DETECTIONS, _OBJECTS = "vision_msgs/msg/Detection2DArray", "vision_msgs/msg/Detection3DArray"


class _Waiting(NamedTuple):
    stamp: int
    deadline: float
    resume: Callable[[], None]


class Locator:
    """A question may come before its frame's depth, and then waits for it."""

    def __init__(self, node: Node, problem: Callable[[], str]) -> None:
        """`problem` says why no frames are coming, if none are."""
        load_kernels()
        self._node, self._problem, self._frames = node, problem, HeldFrames()
        self._waiting: list[_Waiting] = []
        self._awake_until = 0.0
        self.unplaced: deque[str] = deque(maxlen=1000)
        """Why each recent message of `detections` went unanswered."""
        self._arrived = node.create_guard_condition(self._resume)
        every(node, 0.5, self._resume)
        node.create_service(Locate, "locate", self._serve, callback_group=ReentrantCallbackGroup())
        self._objects = None
        if find_spec("vision_msgs"):
            self._objects = node.create_publisher(message_type(_OBJECTS), "objects", 5)
            kind = message_type(_DETECTIONS)
            node.create_subscription(kind, "detections", self._hear, qos_profile_sensor_data)

    @property
    def wanted(self) -> bool:
        """Whether `objects` has a subscriber, or the service was called in the last minute."""
        return self._subscribed or time.monotonic() < self._awake_until

    def add(self, frame: DepthFrame) -> None:
        """Hold a frame, if any are wanted. Another thread may call this."""
        if self.wanted:
            self._frames.add(frame)
            self._arrived.trigger()

    @property
    def _subscribed(self) -> bool:
        return bool(self._objects and self._objects.get_subscription_count())

    def _when_matched(self, stamp: int, resume: Callable[[], None]) -> None:
        self._waiting.append(_Waiting(stamp, time.monotonic() + _PATIENCE_SECONDS, resume))
        self._resume()

    def _resume(self) -> None:
        waiting, self._waiting = self._waiting, []
        for index, each in enumerate(waiting):
            late = time.monotonic() > each.deadline or len(waiting) - index > _MAX_WAITING
            each.resume() if late or each.stamp <= self._frames.newest else self._waiting.append(
                each
            )
        if not self.wanted:
            self._frames.clear()

    def _frame(self, stamp: int) -> DepthFrame:
        if stamp > self._frames.newest and (problem := self._problem()):
            raise InputError(f"no depth is coming: {problem}")
        frame = self._frames.at(stamp)
        if not frame.source.health.usable:
            raise InputError(frame.source.health.message)
        return frame

    def _explained(self, error: Exception) -> str:
        if isinstance(error, SavError):
            return str(error)
        self._node.get_logger().error(traceback.format_exc(), throttle_duration_sec=10)
        return f"internal error: {error!r}"

    async def _serve(self, request: Any, response: Any) -> Any:
        self._awake_until = time.monotonic() + _AWAKE_SECONDS
        stamp, before, ready = nanoseconds(request.stamp), self._frames.newest, Future()
        self._when_matched(stamp or before + 1, partial(ready.set_result, None))
        await ready
        try:
            if not stamp and self._frames.newest == before:
                raise InputError(f"no depth is coming: {self._problem() or 'see /diagnostics'}")
            frame = self._frame(stamp or self._frames.newest)
            boxes = [(box.x1, box.y1, box.x2, box.y2) for box in request.boxes]
            masks = [pixels_of(mask) for mask in request.masks] or None
            found = frame.locate(
                boxes or (None if masks else []), masks=masks, rectified=request.rectified
            )
        except Exception as error:
            response.message = self._explained(error)
            return response
        header, capture = response.header, frame.source.capture
        header.stamp.sec, header.stamp.nanosec = divmod(capture.stamp, 10**9)
        header.frame_id, response.success = capture.frame_id, True
        rows = found.reasons, found.centres, found.uncertainty.tolist(), found.sizes
        response.objects = [
            LocatedObject(
                accepted=not reason, reason=reason, centre=_xyz(Point, centre), uncertainty=error,
                size=_xyz(Vector3, size),
            )
            for reason, centre, error, size in zip(*rows, strict=True)
        ]  # fmt: skip
        return response

    def _hear(self, detections: Any) -> None:
        if self._subscribed:
            self._when_matched(stamp_of(detections), partial(self._place, detections))

    def _place(self, message: Any) -> None:
        try:
            frame = self._frame(stamp_of(message))
            rectified = (
                message.header.frame_id == frame.maps_frame_id != frame.source.capture.frame_id
            )
            found = frame.locate(
                [_bounds(each.bbox) for each in message.detections], rectified=rectified
            )
        except Exception as error:
            self.unplaced.append(self._explained(error))
            return
        placed = message_type(_OBJECTS)(header=message.header)
        placed.header.frame_id = frame.source.capture.frame_id
        for index in np.flatnonzero(found.accepted):
            given = message.detections[index]
            each = message_type("vision_msgs/msg/Detection3D")(
                header=placed.header, results=given.results, id=given.id
            )
            each.bbox.center.position = _xyz(Point, found.centres[index])
            each.bbox.size = _xyz(Vector3, found.sizes[index])
            variance = np.diag([found.uncertainty[index] ** 2] * 3 + [0] * 3)
            for result in each.results:
                result.pose.pose, result.pose.covariance = each.bbox.center, variance.ravel()
            placed.detections.append(each)
        assert self._objects is not None
        self._objects.publish(placed)


def _xyz(kind: Any, values: Any) -> Any:
    x, y, z = values.tolist()
    return kind(x=x, y=y, z=z)


def _bounds(box: Any) -> tuple[float, ...]:
    """(x1, y1, x2, y2) around a BoundingBox2D, which may be turned."""
    cosine, sine = np.abs([np.cos(box.center.theta), np.sin(box.center.theta)])
    across = (box.size_x * cosine + box.size_y * sine) / 2
    down = (box.size_x * sine + box.size_y * cosine) / 2
    x, y = box.center.position.x, box.center.position.y
    return x - across, y - down, x + across, y + down
