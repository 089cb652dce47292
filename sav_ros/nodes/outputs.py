"""The stereo node's publishers."""

from typing import Any

from rclpy.node import Node
from rclpy.qos_overriding_options import QoSOverridingOptions

from sav_ros.geometry.clouds import load_kernels
from sav_ros.images import Array
from sav_ros.nodes.messages import RosMessages, message_type
from sav_ros.pipeline.frame import DepthFrame
from sav_ros.pipeline.packing import RAW_ONLY, TOPICS, Packer
from sav_ros.pipeline.settings import CloudSettings


class Outputs:
    """Builds and sends only the messages that someone subscribes to."""

    def __init__(self, node: Node, settings: CloudSettings) -> None:
        self._node = node
        self._publishers: dict[str, Any] = {}
        load_kernels()
        self.configure(settings)
        self._advertise([topic for topic in TOPICS if topic not in RAW_ONLY])

    def configure(self, settings: CloudSettings) -> None:
        """Change the clouds' layout."""
        self._packer = Packer(RosMessages(), settings)

    def advertise_rectified(self, left_namespace: str) -> None:
        """Add the topics of the rectified left image."""
        if RAW_ONLY[0] not in self._publishers:
            self._advertise(list(RAW_ONLY), left_namespace)

    def wanted(self) -> list[str]:
        """The topics that have subscribers, in the order of sending."""
        publishers = self._publishers
        return [t for t in TOPICS if t in publishers and publishers[t].get_subscription_count()]

    def send(self, topic: str, frame: DepthFrame, colour: Array | None = None) -> None:
        """Publish one topic's message."""
        if frame.source.capture.raw or topic not in RAW_ONLY:
            self._publishers[topic].publish(self._packer.pack(topic, frame, colour))

    def _advertise(self, topics: list[str], left_namespace: str = "left") -> None:
        for topic in topics:
            self._publishers[topic] = self._node.create_publisher(
                message_type(TOPICS[topic][0]),
                topic.replace("left", left_namespace, 1),
                1,
                qos_overriding_options=QoSOverridingOptions.with_default_policies(),
            )
