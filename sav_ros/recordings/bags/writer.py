"""Writing an MCAP bag, with no ROS."""

from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from sav_ros.recordings.bags.files import typestore

_UNSET = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST, 1, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL,
    _UNSET, _UNSET, QosLiveliness.AUTOMATIC, _UNSET, False,
)  # fmt: skip
"""How /tf_static must be played, for tf2's listeners to take it."""


class BagMessages:
    """The `Messages` of a bag."""

    def new(self, kind: str, **fields: Any) -> Any:
        return typestore().types[kind](**fields)

    def buffer(self, size: int) -> Any:
        return np.zeros(size, np.uint8)


class BagWriter:
    """A new rosbag2 folder. Its index is written by `close`."""

    def __init__(self, path: Path) -> None:
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.open()
        self._connections: dict[str, Any] = {}

    def write(self, topic: str, time: int, message: Any) -> None:
        """Add one of `BagMessages`' messages, recorded at `time` nanoseconds."""
        kind, store = message.__msgtype__, typestore()
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic,
                kind,
                typestore=store,
                offered_qos_profiles=[_LATCHED] * (topic == "/tf_static"),
            )
        self._writer.write(self._connections[topic], time, store.serialize_cdr(message, kind))

    def close(self) -> None:
        """Finish the bag."""
        self._writer.close()
