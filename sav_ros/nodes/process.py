"""A node's life as a process: transport, spinning, and a clean exit."""

import ctypes
import os
import platform
import signal
import threading
from collections.abc import Callable

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from sav_ros.errors import SavError
from sav_ros.nodes.transport import profile_variables

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def start_ros() -> None:
    """Initialise rclpy for large messages. Signals are left to the caller."""
    os.environ.update(profile_variables(os.environ))
    if platform.libc_ver()[0] == "glibc":
        # Otherwise every image is a fresh mapping, and page faults cost more than the copies.
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 128 << 20)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)


def run_node(make: Callable[[], Node]) -> int:
    """Spin a node until SIGINT or SIGTERM. The exit status: 0, or 1 for a bad parameter."""
    stopping = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stopping.set())
    start_ros()
    try:
        node = make()
    except SavError as error:
        get_logger("sav_ros").fatal(str(error))
        return 1
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while not stopping.is_set():
            executor.spin_once(timeout_sec=0.2)
    finally:
        node.destroy_node()
        rclpy.shutdown()
    return 0
