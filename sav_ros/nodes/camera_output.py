"""Publishing pairs as a camera driver does."""

from dataclasses import replace
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from sav_ros.geometry.rectification import Optics
from sav_ros.images import Array
from sav_ros.nodes.messages import RosMessages
from sav_ros.pipeline.sensor_messages import SensorMessages


class CameraOutput:
    """left/ and right/ get camera_info, and image_rect or, if they need rectifying, image_raw."""

    def __init__(self, node: Node, raw: bool) -> None:
        self._make = SensorMessages(RosMessages())
        sides, name = ("left", "right"), "image_raw" if raw else "image_rect"
        self._infos = [node.create_publisher(CameraInfo, f"{s}/camera_info", 5) for s in sides]
        self.images: list[Any] = [node.create_publisher(Image, f"{s}/{name}", 5) for s in sides]

    def send(self, stamp: int, frame_id: str, images: tuple[Array, Array], optics: Optics) -> None:
        """Publish one pair, with its calibration first."""
        header = self._make.header(stamp, frame_id)
        for publisher, info in zip(self._infos, optics.infos, strict=True):
            turned = replace(info, r=optics.rotation) if optics.rectified else info
            publisher.publish(self._make.camera_info(header, turned))
        for publisher, image in zip(self.images, images, strict=True):
            publisher.publish(self._make.image(header, image))
