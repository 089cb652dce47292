"""A subscription that takes its QoS from the topic's publishers."""

import time
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy

from sav_ros.errors import SettingsError

SILENCE_SECONDS = 2.0
_POLICIES = {
    "reliability": ReliabilityPolicy,
    "durability": DurabilityPolicy,
    "history": HistoryPolicy,
    "depth": None,
}


def resolved(node: Node, name: str, remapped: bool = True) -> str:
    """A topic's full name, after remapping or before."""
    try:
        return node.resolve_topic_name(name, only_expand=not remapped)
    except (InvalidTopicNameException, RuntimeError) as error:
        raise SettingsError(f"{name!r} is not a valid topic name") from error


def publishers_of(node: Node, topic: str) -> list[Any]:
    """The endpoints of other nodes that publish on it."""
    own = node.get_name(), node.get_namespace()
    found = node.get_publishers_info_by_topic(topic)
    return [each for each in found if (each.node_name, each.node_namespace) != own]


def topics_of(node: Node, kind: Any) -> list[str]:
    """The topics of a sensor_msgs type that other nodes publish."""
    name, listed = f"sensor_msgs/msg/{kind.__name__}", node.get_topic_names_and_types()
    return [topic for topic, kinds in listed if name in kinds and publishers_of(node, topic)]


class Subscription:
    """Reliable unless a publisher is best effort, since best effort loses most large messages."""

    def __init__(self, node: Node, kind: Any, topic: str, receive: Callable[[Any], None]) -> None:
        self.topic = topic
        self._node, self._kind, self._receive = node, kind, receive
        self._overrides = _overrides(node, topic)
        self._qos: QoSProfile | None = None
        self._subscription: Any = None
        self._heard = 0.0
        self.received = 0
        """Messages since it last subscribed."""

    def refresh(self) -> None:
        """Subscribe, or subscribe again if the publishers now need another QoS."""
        offered = [each.qos_profile for each in publishers_of(self._node, self.topic)]
        if self._subscription and not offered:
            return
        qos = QoSProfile(depth=2)
        if any(each.reliability == ReliabilityPolicy.BEST_EFFORT for each in offered):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if offered and all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offered):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        for policy, value in self._overrides.items():
            setattr(qos, policy, value)
        if self._subscription is None or qos != self._qos:
            self.close()
            self._subscription = self._node.create_subscription(
                self._kind, self.topic, self._hear, qos
            )
            self._qos, self._heard, self.received = qos, time.monotonic(), 0

    def close(self) -> None:
        """Stop receiving until the next `refresh`."""
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = None

    @property
    def silent(self) -> bool:
        """Whether nothing has come for `SILENCE_SECONDS`."""
        return time.monotonic() - self._heard > SILENCE_SECONDS

    def silence(self) -> str:
        """Name the topic, and say what is known of why nothing comes."""
        kinds = {each.topic_type for each in publishers_of(self._node, self.topic)}
        if not kinds:
            return f"nothing publishes {self.topic}"
        if f"sensor_msgs/msg/{self._kind.__name__}" not in kinds:
            return f"{self.topic} carries {', '.join(sorted(kinds))}, not {self._kind.__name__}"
        return f"no messages on {self.topic}"

    def _hear(self, message: Any) -> None:
        self._heard = time.monotonic()
        self.received += 1
        self._receive(message)


def _overrides(node: Node, topic: str) -> dict[str, Any]:
    """rclpy's own overriding would freeze our first guess as the parameters' values."""
    chosen = {}
    for policy, values in _POLICIES.items():
        name = f"qos_overrides.{topic}.subscription.{policy}"
        if not node.has_parameter(name):
            node.declare_parameter(
                name, None, ParameterDescriptor(dynamic_typing=True, read_only=True)
            )
        if (value := node.get_parameter(name).value) is not None:
            try:
                chosen[policy] = values[value.upper()] if values else int(value)
            except (AttributeError, KeyError, ValueError) as error:
                raise SettingsError(f"{name} cannot be {value!r}") from error
    return chosen
