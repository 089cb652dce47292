"""The stereo node's publishers."""

from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions

from sav_ros.geometry import clouds
from sav_ros.images import Array
from sav_ros.navigation import survey
from sav_ros.nodes.messages import RosMessages, message_type
from sav_ros.pipeline.frame import DepthFrame
from sav_ros.pipeline.packing import NAVIGATION, RAW_ONLY, TOPICS, TRANSFORMS, Packer
from sav_ros.pipeline.settings import CloudSettings

_TRANSFORM_QOS = {
    "tf_static": QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL),
    "tf": QoSProfile(depth=100),
}


class Outputs:
    """Builds and sends only the messages that someone subscribes to."""

    def __init__(self, node: Node, settings: CloudSettings) -> None:
        self._node = node
        self._publishers: dict[str, Any] = {}
        clouds.load_kernels()
        survey.load_kernels()
        self.packer = Packer(RosMessages(), settings)
        self._advertise([topic for topic in TOPICS if topic not in RAW_ONLY + TRANSFORMS])
        if find_spec("tf2_msgs"):
            for topic, qos in _TRANSFORM_QOS.items():
                kind = message_type(TOPICS[topic][0])
                self._publishers[topic] = node.create_publisher(kind, f"/{topic}", qos)
        else:
            node.get_logger().info("tf2_msgs is not installed, so nothing is published on /tf")

    def advertise_rectified(self, left_namespace: str) -> None:
        """Add the topics of the rectified left image."""
        if RAW_ONLY[0] not in self._publishers:
            self._advertise(list(RAW_ONLY), left_namespace)

    def wanted(self) -> list[str]:
        """The topics to send, in order. Every robot listens to /tf, so that asks for nothing."""
        publishers = self._publishers
        own = (topic for topic in TOPICS if topic in publishers and topic not in TRANSFORMS)
        wanted = [topic for topic in own if publishers[topic].get_subscription_count()]
        needs = {"tf_static": wanted, "tf": set(NAVIGATION) & set(wanted)}
        return [topic for topic in TRANSFORMS if topic in publishers and needs[topic]] + wanted

    def send(self, topic: str, frame: DepthFrame, colour: Array | None = None) -> None:
        """Publish one topic's message, unless it is withheld."""
        if topic in RAW_ONLY and not came_raw(frame):
            return
        if (message := self.packer.pack(topic, frame, colour)) is not None:
            self._publishers[topic].publish(message)

    def _advertise(self, topics: list[str], left_namespace: str = "left") -> None:
        for topic in topics:
            self._publishers[topic] = self._node.create_publisher(
                message_type(TOPICS[topic][0]),
                topic.replace("left", left_namespace, 1),
                1,
                qos_overriding_options=QoSOverridingOptions.with_default_policies(),
            )


def came_raw(frame: DepthFrame) -> bool:
    """Whether a rectified image is owed, as it is even for a simulator's ideal raw one."""
    optics = frame.source.optics
    return bool(frame.source.capture.raw or (optics and not optics.rectified))
