"""The rest of a robot around our real nodes, which run in processes of their own."""

import signal
import subprocess
import sys
import time
from itertools import count

import numpy as np
from cameras import START, STEP, TOPICS, messages
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter

from sav_ros.nodes.messages import RosMessages, message_type
from sav_ros.pipeline import packing

LIBRARY = RosMessages()
PATIENCE = 120  # seconds; a first start compiles kernels
_numbers = count()


def cloud_of(message):
    """Rows x columns x floats."""
    return np.frombuffer(message.data, np.float32).reshape(message.height, message.width, -1)


class Robot:
    """A namespace with a camera and subscribers."""

    def __init__(self):
        self.namespace = f"/robot{next(_numbers)}"
        self.node, self._executor = Node("test", namespace=self.namespace), SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.processes, self.publishers, self.stamp, self.qos = [], {}, START, 5
        self.statuses, self._clients = [], {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._hear, 50)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.send_signal(signal.SIGINT)
        statuses = [process.wait(30) for process in self.processes]
        self._executor.shutdown()
        self.node.destroy_node()
        assert not any(statuses), "a node died, or did not exit with 0 on Ctrl-C"

    def command(self, name, **parameters):
        line = [sys.executable, "-m", f"sav_ros.nodes.{name}", "--ros-args"]
        line += ["-r", f"__ns:={self.namespace}"]
        return line + [word for k, v in parameters.items() for word in ("-p", f"{k}:={v}")]

    def start(self, name="stereo_node", **parameters):
        self.processes.append(subprocess.Popen(self.command(name, **parameters)))
        if name != "replay_node":
            self.until(lambda: any(f"/{name}:" in each.name for each in self.statuses))
        return self.processes[-1]

    def listen(self, topic, qos=10, kind=None):
        """The list that a topic's messages are added to."""
        heard, kind = [], kind or message_type(packing.TOPICS[topic][0])
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def publish(self, frame):
        for key, message in frame.items():
            if key not in self.publishers:
                topic = TOPICS.get(key, key)
                self.publishers[key] = self.node.create_publisher(type(message), topic, self.qos)
            self.publishers[key].publish(message)

    def frame(self, views=None, cameras=None):
        """The next moment's messages."""
        self.stamp += STEP
        return messages(LIBRARY, self.stamp, views, cameras)

    def film(self, done, frame=None):
        """Publish a frame every 50 ms until `done`."""
        deadline = time.monotonic() + PATIENCE / 4
        while not done():
            assert time.monotonic() < deadline, [each.message for each in self.statuses[-3:]]
            self.publish((frame or self.frame)())
            self.wait(0.05)

    def until(self, done):
        deadline = time.monotonic() + PATIENCE
        while not done():
            assert time.monotonic() < deadline, [each.message for each in self.statuses[-3:]]
            assert not any(process.poll() for process in self.processes)
            self._executor.spin_once(0.02)

    def wait(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def call(self, kind, name, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
            self.until(self._clients[name].service_is_ready)
            self.wait(0.1)
        future = self._clients[name].call_async(kind.Request(**fields))
        self.until(future.done)
        return future.result()

    def set(self, node="stereo_node", **values):
        parameters = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
        service = f"{node}/set_parameters_atomically"
        return self.call(SetParametersAtomically, service, parameters=parameters).result

    def values(self, aspect="depth"):
        """The figures of the latest status of that name."""
        found = [each for each in self.statuses if each.name.endswith(aspect)]
        return {pair.key: float(pair.value) for each in found[-1:] for pair in each.values}

    def _hear(self, array):
        self.statuses += [each for each in array.status if each.hardware_id == self.namespace]
