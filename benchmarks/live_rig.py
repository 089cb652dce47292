"""The real nodes in processes of their own, with a camera and subscribers in this one."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from sav_ros import StereoRig
from sav_ros.geometry.rectification import Optics
from sav_ros.nodes.messages import message_type
from sav_ros.nodes.process import start_ros
from sav_ros.pipeline.packing import TOPICS
from sav_ros.transport import private_environment

FOCAL_BASELINE = 60.0


def optics_for(size: tuple[int, int]) -> Optics:
    """A rectified camera of that size."""
    k = np.array([[600, 0, size[0] / 2], [0, 600, size[1] / 2], [0, 0, 1]])
    shift = [-FOCAL_BASELINE / 600, 0, 0]
    return Optics(StereoRig.from_matrices(k, None, k, None, np.eye(3), shift, size))


def resized(views: Any, size: tuple[int, int]) -> list[np.ndarray]:
    return [cv2.resize(view, size) for view in views]


def megabytes(process: subprocess.Popen) -> float:
    """Resident memory of its own: shared-memory segments, which DDS fills slowly, are left out."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return sum(int(x.split()[1]) for x in lines if x.startswith(("RssAnon", "RssFile"))) / 1024


def cpu_seconds(process: subprocess.Popen) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def running(*arguments: str) -> Iterator[subprocess.Popen]:
    """A Python process that is ended with Ctrl-C."""
    with subprocess.Popen([sys.executable, *arguments]) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


class Bench:
    """This process's node, in a domain of its own on this host."""

    def __init__(self) -> None:
        environment = private_environment(1 + os.getpid() % 100)
        os.environ.clear()
        os.environ.update(environment)
        start_ros()
        self.node, self._executor = Node("bench"), SingleThreadedExecutor()
        self._executor.add_node(self.node)

    def close(self) -> None:
        rclpy.shutdown()

    def listen(self, topic: str, receive: Callable[[Any], None], qos: Any = 5) -> Any:
        return self.node.create_subscription(message_type(TOPICS[topic][0]), topic, receive, qos)

    def spin(self, seconds: float, done: Callable[[], object] = lambda: False) -> None:
        """For that long, or until `done`."""
        end = time.monotonic() + seconds
        while not done() and (left := end - time.monotonic()) > 0:
            self._executor.spin_once(min(left, 0.1))

    def call(self, client: Any, request: Any) -> Any:
        future = client.call_async(request)
        self.spin(30, future.done)
        if not future.done():
            raise TimeoutError(f"{client.srv_name} did not answer")
        return future.result()
