"""rclpy's message types, for the packer."""

from array import array
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np


@cache
def message_type(kind: str) -> Any:
    """The class for a name such as `sensor_msgs/msg/Image`."""
    package, _, name = kind.rpartition("/")
    return getattr(import_module(package.replace("/", ".")), name)


def _sequence(values: Any) -> Any:
    # Humble checks a list of floats one by one, and refuses NaN and Inf.
    return array("f", values.tobytes()) if values.dtype == np.float32 else values.tolist()


class RosMessages:
    """The `Messages` of a live node."""

    def new(self, kind: str, **fields: Any) -> Any:
        plain = {k: _sequence(v) if isinstance(v, np.ndarray) else v for k, v in fields.items()}
        return message_type(kind)(**plain)

    def buffer(self, size: int) -> Any:
        # rclpy takes this type as it is, and checks any other byte by byte.
        return array("B", bytes(size))
