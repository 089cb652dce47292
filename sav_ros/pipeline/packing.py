"""Each output topic's message, from a frame of depth."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from sav_ros.geometry.camera import CameraInfo
from sav_ros.geometry.clouds import Projection, fill_points
from sav_ros.images import Array, to_grey, to_rgb
from sav_ros.navigation.survey import Survey, Surveyor
from sav_ros.pipeline.frame import DepthFrame
from sav_ros.pipeline.pictures import coloured
from sav_ros.pipeline.sensor_messages import (
    CLOUD,
    DISPARITY,
    IMAGE,
    INFO,
    POSE,
    SCAN,
    TF,
    Messages,
    SensorMessages,
)
from sav_ros.pipeline.settings import CloudSettings

# Floats a point and the colour's place among them, by (colour, packed).
_LAYOUTS = {
    (True, False): (8, 4),
    (True, True): (4, 3),
    (False, False): (4, 0),
    (False, True): (3, 0),
}


class Packer:
    """Packs one stream's frames in order. Buffers are reused: send a message before the next.

    Images name the rectified camera's frame. Clouds and poses name the camera's own.
    """

    def __init__(self, messages: Messages, settings: CloudSettings) -> None:
        self._make, self._settings = SensorMessages(messages), settings
        self.surveyor = Surveyor(settings)
        self._surveyed: tuple[DepthFrame, Survey | None] | None = None
        self._announced: object = None

    def configure(self, settings: CloudSettings) -> None:
        """Change the settings, and keep the floor."""
        self._settings = self.surveyor.settings = settings

    def pack(self, topic: str, frame: DepthFrame, colour: Array | None = None) -> Any:
        """The message for one of `TOPICS`, or None if it is withheld or has nothing to say.

        `colour` replaces the left image in the cloud.
        """
        if topic in (*NAVIGATION, "tf") and self._survey(frame) is None:
            return None
        return TOPICS[topic][1](self, frame) if colour is None else self._points(frame, colour)

    def _survey(self, frame: DepthFrame) -> Any:
        if self._surveyed is None or self._surveyed[0] is not frame:
            self._surveyed = frame, frame.survey(self.surveyor)
        return self._surveyed[1]

    def _header(self, frame: DepthFrame, suffix: str = "") -> Any:
        return self._make.header(frame.source.capture.stamp, frame.source.capture.frame_id + suffix)

    def _maps_header(self, frame: DepthFrame) -> Any:
        return self._make.header(frame.source.capture.stamp, frame.maps_frame_id)

    def _image(self, frame: DepthFrame, pixels: Array) -> Any:
        return self._make.image(self._maps_header(frame), pixels)

    def _disparity(self, frame: DepthFrame) -> Any:
        low, high = frame.source.limits
        return self._make.new(
            DISPARITY,
            header=self._maps_header(frame),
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
        return self._make.camera_info(self._maps_header(frame), info)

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

    def _sparse(self, frame: DepthFrame, found: Array) -> Any:
        data, points = self._make.space("sparse", (1, *found.shape), np.float32)
        for axis in range(3):
            points[0, :, axis] = found[:, axis]
        return self._make.cloud(self._header(frame), data, points, 0, dense=True)

    def _scan(self, frame: DepthFrame) -> Any:
        return self._make.scan(self._header(frame, "_scan"), self._survey(frame).scan)

    def _floor(self, frame: DepthFrame) -> Any:
        pose = self._survey(frame).floor
        return None if pose is None else self._make.pose(self._header(frame), pose)

    def _moving_frames(self, frame: DepthFrame) -> Any:
        survey, name = self._survey(frame), frame.source.capture.frame_id
        poses = {f"{name}_scan": survey.scan_pose}
        if survey.floor is not None:
            poses[f"{name}_floor"] = survey.floor
        return self._make.transforms(self._header(frame), poses)

    def _fixed_frame(self, frame: DepthFrame) -> Any:
        pose = np.eye(4)
        pose[:3, :3] = frame.projection.to_camera
        news = frame.maps_frame_id, pose.tobytes()
        if frame.maps_frame_id == frame.source.capture.frame_id or news == self._announced:
            return None
        self._announced = news
        return self._make.transforms(self._header(frame), {frame.maps_frame_id: pose})


TOPICS: dict[str, tuple[str, Callable[[Packer, DepthFrame], Any]]] = {
    "tf_static": (TF, Packer._fixed_frame),
    "tf": (TF, Packer._moving_frames),
    "scan": (SCAN, Packer._scan),
    "floor": (POSE, Packer._floor),
    "obstacles/marks": (CLOUD, lambda self, f: self._sparse(f, self._survey(f).marks)),
    "obstacles": (CLOUD, lambda self, f: self._sparse(f, self._survey(f).obstacles)),
    "disparity": (DISPARITY, Packer._disparity),
    "depth/image_raw": (IMAGE, lambda self, f: self._image(f, f.depth_millimetres)),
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
TRANSFORMS = "tf_static", "tf"
"""The topics of the frames that the others name. They lie in no namespace."""
NAVIGATION = "scan", "floor", "obstacles/marks", "obstacles"
"""The topics that are withheld while the camera has a fault, so that the robot stops."""
RAW_ONLY = "left/image_rect", "left/image_rect_color", "left/camera_info_rect"
"""The topics that are published only when the input is raw."""
