"""A node's life as a process: transport, spinning, and a clean exit."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from sav_ros.allocator import keep_freed_memory
from sav_ros.errors import SavError
from sav_ros.transport import profile_variables, shared_memory_warning


class Finished(Exception):
    """Raised by a node whose work is done, to end its process with status 0."""


class OwningNode(Node):
    """It closes `owned` with itself. Kilted also destroys a node whose constructor failed."""

    def __init__(self, name: str) -> None:
        self.owned = ExitStack()
        super().__init__(name)

    def destroy_node(self) -> None:
        self.owned.close()
        super().destroy_node()


def every(node: Node, seconds: float, callback: Callable[[], object]) -> None:
    """A timer on steady time: a paused or absent /clock must not silence a node."""
    node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def start_ros() -> None:
    """Initialise rclpy for large messages. Signals are left to the caller."""
    if warning := shared_memory_warning(os.environ):
        get_logger("sav_ros").warning(warning)
    os.environ.update(profile_variables(os.environ))
    keep_freed_memory()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)


def _on_signals(handler: Callable[..., None]) -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, handler)


def run_node(make: Callable[[], Node]) -> int:
    """Spin a node until SIGINT or SIGTERM. The exit status: 0, or 1 for bad input."""
    stopping = threading.Event()

    def stop(*_: object) -> None:
        stopping.set()

    def abandon(*_: object) -> None:
        """The first start compiles kernels for a minute, and need not finish."""
        stop()
        _on_signals(stop)
        raise KeyboardInterrupt

    _on_signals(stop)
    start_ros()
    with ExitStack() as stack:
        stack.callback(rclpy.shutdown)
        try:
            _on_signals(abandon)
            if stopping.is_set():
                return 0
            node, executor = make(), SingleThreadedExecutor()
            _on_signals(stop)
            stack.callback(node.destroy_node)
            stack.callback(executor.shutdown)
            executor.add_node(node)
            while not stopping.is_set():
                executor.spin_once(timeout_sec=0.2)
        except (Finished, KeyboardInterrupt):
            pass
        except SavError as error:
            get_logger("sav_ros").fatal(str(error))
            return 1
    return 0
