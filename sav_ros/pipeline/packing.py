"""The output messages. rclpy and rosbags each supply a `Messages`, and so get the same contents."""

from collections.abc import Callable
from typing import Any, Protocol

import cv2
import numpy as np

from sav_ros.geometry.clouds import Projection, fill_colours, fill_points, obstacle_points
from sav_ros.images import Array, to_grey, to_rgb
from sav_ros.pipeline.frame import DepthFrame
from sav_ros.pipeline.pictures import coloured
from sav_ros.pipeline.settings import CloudSettings

MAX_OBSTACLE_POINTS = 20_000
_FLOAT32 = 7  # in sensor_msgs/PointField


class Messages(Protocol):
    """Makes messages of one library's types."""

    def new(self, kind: str, **fields: Any) -> Any:
        """A message such as `sensor_msgs/msg/Image`, given all its fields."""

    def buffer(self, size: int) -> Any:
        """Writable zeroed bytes, in the type that a uint8[] field takes without a copy."""


class Packer:
    """Builds each topic's message. Buffers are reused: send a message before asking for another."""

    def __init__(self, messages: Messages, settings: CloudSettings) -> None:
        self._new, self._buffer, self._settings = messages.new, messages.buffer, settings
        self._buffers: dict[str, Any] = {}

    def pack(self, topic: str, frame: DepthFrame, colour: Array | None = None) -> Any:
        """The message for one of `TOPICS`. `colour` replaces the left image in the cloud."""
        if topic == "points2":
            return self._points(frame, frame.source.left if colour is None else colour)
        return TOPICS[topic][1](self, frame)

    def _header(self, frame: DepthFrame) -> Any:
        capture = frame.source.capture
        seconds, rest = divmod(capture.stamp or 0, 10**9)
        stamp = self._new("builtin_interfaces/msg/Time", sec=seconds, nanosec=rest)
        return self._new("std_msgs/msg/Header", stamp=stamp, frame_id=capture.frame_id)

    def _space(self, name: str, shape: tuple[int, ...], dtype: Any) -> tuple[Any, Array]:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if name not in self._buffers or len(self._buffers[name]) != size:
            self._buffers[name] = self._buffer(size)
        return self._buffers[name], np.frombuffer(self._buffers[name], dtype).reshape(shape)

    def _image(self, frame: DepthFrame, pixels: Array) -> Any:
        encoding = "32FC1" if pixels.itemsize == 4 else "rgb8" if pixels.ndim == 3 else "mono8"
        data, space = self._space(encoding, pixels.shape, pixels.dtype)
        space[:] = pixels
        height, width = pixels.shape[:2]
        return self._new(
            IMAGE, header=self._header(frame), height=height, width=width, encoding=encoding,
            is_bigendian=0, step=space.strides[0], data=data,
        )  # fmt: skip

    def _region(self, width: int = 0, height: int = 0) -> Any:
        kind = "sensor_msgs/msg/RegionOfInterest"
        return self._new(kind, x_offset=0, y_offset=0, height=height, width=width, do_rectify=False)

    def _disparity(self, frame: DepthFrame) -> Any:
        low, high = frame.source.limits
        return self._new(
            DISPARITY,
            header=self._header(frame),
            image=self._image(frame, np.where(frame.valid, frame.disparity, np.float32(low - 1))),
            f=frame.projection.fx,
            t=frame.projection.baseline,
            valid_window=self._region(*frame.valid.shape[::-1]),
            min_disparity=float(low),
            max_disparity=float(high),
            delta_d=1 / 16,
        )

    def _info(self, frame: DepthFrame, camera: Projection, image: Array) -> Any:
        p = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]])
        return self._new(
            INFO, header=self._header(frame), height=image.shape[0], width=image.shape[1],
            distortion_model="plumb_bob", d=np.zeros(5), k=p[:, :3].flatten(),
            r=camera.to_camera.T.flatten(), p=p.ravel(), binning_x=0, binning_y=0, roi=self._region(),
        )  # fmt: skip

    def _rectified_info(self, frame: DepthFrame) -> Any:
        assert frame.source.optics is not None
        return self._info(frame, frame.source.optics.projection, frame.source.full_left)

    def _cloud(self, frame: DepthFrame, data: Any, points: Array, rgb_at: int, dense: bool) -> Any:
        offsets = {"x": 0, "y": 4, "z": 8} | ({"rgb": 4 * rgb_at} if rgb_at else {})
        fields = [
            self._new(
                "sensor_msgs/msg/PointField", name=name, offset=at, datatype=_FLOAT32, count=1
            )
            for name, at in offsets.items()
        ]
        height, width, floats = points.shape
        return self._new(
            CLOUD, header=self._header(frame), height=height, width=width, fields=fields,
            is_bigendian=False, point_step=4 * floats, row_step=4 * floats * width, data=data,
            is_dense=dense,
        )  # fmt: skip

    def _points(self, frame: DepthFrame, colour: Array) -> Any:
        floats, rgb_at = _LAYOUTS[
            self._settings.use_color, self._settings.avoid_point_cloud_padding
        ]
        data, points = self._space("points", (*frame.depth.shape, floats), np.float32)
        fill_points(frame.depth, frame.projection.rays, points)
        if rgb_at:
            if colour.shape[:2] != frame.depth.shape:
                colour = cv2.resize(colour, frame.depth.shape[::-1], interpolation=cv2.INTER_AREA)
            fill_colours(to_rgb(colour), rgb_at, points.view(np.uint32))
        return self._cloud(frame, data, points, rgb_at, dense=False)

    def _obstacles(self, frame: DepthFrame) -> Any:
        reach = self._settings.obstacle_range
        found = obstacle_points(frame.depth, frame.projection, reach, MAX_OBSTACLE_POINTS)
        data, points = self._space("obstacles", (1, *found.shape), np.float32)
        points[:] = found
        return self._cloud(frame, data, points, 0, dense=True)


# Floats a point and the colour's place among them, by (colour, packed).
_LAYOUTS = {
    (True, False): (8, 4),
    (True, True): (4, 3),
    (False, False): (4, 0),
    (False, True): (3, 0),
}

IMAGE, INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
CLOUD, DISPARITY = "sensor_msgs/msg/PointCloud2", "stereo_msgs/msg/DisparityImage"

TOPICS: dict[str, tuple[str, Callable[[Packer, DepthFrame], Any]]] = {
    "disparity": (DISPARITY, Packer._disparity),
    "obstacles": (CLOUD, Packer._obstacles),
    "depth/image": (IMAGE, lambda self, f: self._image(f, f.depth)),
    "depth/camera_info": (INFO, lambda self, f: self._info(f, f.projection, f.source.left)),
    "confidence": (IMAGE, lambda self, f: self._image(f, f.result.confidence)),
    "disparity_color": (
        IMAGE,
        lambda self, f: self._image(f, coloured(f.disparity, f.valid, f.source.limits)),
    ),
    "points2": (CLOUD, lambda self, f: self._points(f, f.source.left)),
    "left/image_rect": (IMAGE, lambda self, f: self._image(f, to_grey(f.source.full_left))),
    "left/image_rect_color": (IMAGE, lambda self, f: self._image(f, to_rgb(f.source.full_left))),
    "left/camera_info_rect": (INFO, Packer._rectified_info),
}
"""Each topic's type and builder, small messages first."""
RAW_ONLY = "left/image_rect", "left/image_rect_color", "left/camera_info_rect"
"""The topics that are published only when the input is raw."""
