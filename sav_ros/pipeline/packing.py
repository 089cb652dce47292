"""Each output topic's message, from a frame of depth."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from sav_ros.geometry.camera import CameraInfo
from sav_ros.geometry.clouds import Projection, fill_points, obstacle_points
from sav_ros.images import Array, to_grey, to_rgb
from sav_ros.pipeline.frame import DepthFrame
from sav_ros.pipeline.pictures import coloured
from sav_ros.pipeline.sensor_messages import CLOUD, DISPARITY, IMAGE, INFO, Messages, SensorMessages
from sav_ros.pipeline.settings import CloudSettings

MAX_OBSTACLE_POINTS = 20_000
# Floats a point and the colour's place among them, by (colour, packed).
_LAYOUTS = {
    (True, False): (8, 4),
    (True, True): (4, 3),
    (False, False): (4, 0),
    (False, True): (3, 0),
}


class Packer:
    """Buffers are reused: send a message before asking for another."""

    def __init__(self, messages: Messages, settings: CloudSettings) -> None:
        self._make, self._settings = SensorMessages(messages), settings

    def pack(self, topic: str, frame: DepthFrame, colour: Array | None = None) -> Any:
        """The message for one of `TOPICS`. `colour` replaces the left image in the cloud."""
        return TOPICS[topic][1](self, frame) if colour is None else self._points(frame, colour)

    def _header(self, frame: DepthFrame) -> Any:
        return self._make.header(frame.source.capture.stamp, frame.source.capture.frame_id)

    def _image(self, frame: DepthFrame, pixels: Array) -> Any:
        return self._make.image(self._header(frame), pixels)

    def _disparity(self, frame: DepthFrame) -> Any:
        low, high = frame.source.limits
        return self._make.new(
            DISPARITY,
            header=self._header(frame),
            image=self._image(frame, np.where(frame.valid, frame.disparity, np.float32(low - 1))),
            f=frame.projection.fx,
            t=frame.projection.baseline,
            valid_window=self._make.region(*frame.valid.shape[::-1]),
            min_disparity=float(low),
            max_disparity=float(high),
            delta_d=1 / 16,
        )

    def _info(self, frame: DepthFrame, camera: Projection, image: Array) -> Any:
        p = np.column_stack([camera.matrix, np.zeros(3)])
        info = CameraInfo.ideal(p, (image.shape[1], image.shape[0]))
        return self._make.camera_info(self._header(frame), replace(info, r=camera.to_camera.T))

    def _rectified_info(self, frame: DepthFrame) -> Any:
        assert frame.source.optics is not None
        return self._info(frame, frame.source.optics.projection, frame.source.full_left)

    def _points(self, frame: DepthFrame, colour: Array) -> Any:
        settings = self._settings
        floats, rgb_at = _LAYOUTS[settings.use_color, settings.avoid_point_cloud_padding]
        data, points = self._make.space("points", (*frame.depth.shape, floats), np.float32)
        if rgb_at and colour.shape[:2] != frame.depth.shape:
            colour = cv2.resize(colour, frame.depth.shape[::-1], interpolation=cv2.INTER_AREA)
        rgb = to_rgb(colour) if rgb_at else None
        fill_points(frame.depth, frame.projection.rays, points, rgb, rgb_at)
        return self._make.cloud(self._header(frame), data, points, rgb_at, dense=False)

    def _obstacles(self, frame: DepthFrame) -> Any:
        reach = self._settings.obstacle_range
        found = obstacle_points(frame.depth, frame.projection, reach, MAX_OBSTACLE_POINTS)
        data, points = self._make.space("obstacles", (1, *found.shape), np.float32)
        points[:] = found
        return self._make.cloud(self._header(frame), data, points, 0, dense=True)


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
