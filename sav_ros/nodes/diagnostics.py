"""Saying how a node is doing, on /diagnostics and in the log."""

import time
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_REPEAT_SECONDS = 10.0


@dataclass(frozen=True)
class Status:
    """One aspect of a node."""

    level: bytes
    message: str
    values: dict[str, float] = field(default_factory=dict)


class Diagnostics:
    """Logs a fault when it begins or worsens, and then every ten seconds."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged: dict[str, tuple[bytes, float]] = {}

    def report(self, **statuses: Status) -> None:
        """Publish each status as `NODE: KEYWORD`."""
        node, array = self._node, DiagnosticArray()
        array.header.stamp = node.get_clock().now().to_msg()
        for aspect, status in statuses.items():
            values = [KeyValue(key=k, value=f"{round(v, 3)}") for k, v in status.values.items()]
            name = f"{node.get_fully_qualified_name()}: {aspect}"
            array.status.append(
                DiagnosticStatus(
                    level=status.level, name=name, message=status.message, values=values,
                    hardware_id=node.get_namespace(),
                )
            )  # fmt: skip
            if status.level == OK:
                self._logged.pop(aspect, None)
                continue
            level, due = self._logged.get(aspect, (OK, 0))
            if status.level > level or time.monotonic() > due:
                self._logged[aspect] = status.level, time.monotonic() + _REPEAT_SECONDS
                # rclpy ties a severity to each line that logs.
                if status.level == ERROR:
                    node.get_logger().error(status.message)
                else:
                    node.get_logger().warning(status.message)
        self._publisher.publish(array)
