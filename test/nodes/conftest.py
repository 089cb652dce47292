import os

import pytest

from sav_ros.transport import private_environment


@pytest.fixture(scope="session")
def ros():
    """rclpy on this machine alone, in a domain that the nodes we start inherit."""
    rclpy = pytest.importorskip("rclpy")
    from sav_ros.nodes.process import start_ros

    before, private = dict(os.environ), private_environment(215 + os.getpid() % 18)
    os.environ.clear()
    os.environ.update(private)
    start_ros()
    yield
    rclpy.shutdown()
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def robot(ros):
    from robots import Robot

    with Robot() as made:
        yield made


@pytest.fixture(scope="module")
def shared_robot(ros):
    from robots import Robot

    with Robot() as made:
        yield made
