"""How a node finds a camera's camera_info among the live topics."""

import pytest
from cameras import START, STEP, messages

pytest.importorskip("rclpy")
from robots import LIBRARY

from sav_ros.nodes.camera import CameraInput
from sav_ros.nodes.settings import InputSettings


@pytest.fixture
def listener(robot):
    from rclpy.node import Node

    remaps = ["left/image_rect:=cam/a/image", "right/image_rect:=cam/b/image"]
    arguments = ["--ros-args", *(word for each in remaps for word in ("-r", each))]
    node = Node("listener", namespace=robot.namespace, cli_args=arguments)
    yield node
    node.destroy_node()


def film(robot, node, camera, infos, done):
    import rclpy

    def frame():
        camera.refresh(images=True)
        for _ in range(8):
            rclpy.spin_once(node, timeout_sec=0)
        robot.stamp += STEP
        made = messages(LIBRARY, robot.stamp)
        sent = {"cam/a/image": made["left"], "cam/b/image": made["right"]}
        return sent | {topic: made[f"{side}_info"] for topic, side in infos.items()}

    robot.film(done, frame)


def test_camera_info_follows_remapped_images_and_a_rival_is_named(robot, listener):
    captures = []
    camera = CameraInput(listener, InputSettings(), captures.append)
    infos = {"cam/a/camera_info": "left", "cam/b/camera_info": "right", "right/camera_info": "left"}
    film(robot, listener, camera, infos, lambda: captures and camera.remark())
    assert [info.p[3] for info in captures[-1].infos] == [0, -30]
    assert f"{robot.namespace}/right/camera_info is not used" in camera.remark()
    assert captures[-1].stamp > START


def test_camera_info_that_cannot_be_placed_is_named(robot, listener):
    captures = []
    camera = CameraInput(listener, InputSettings(), captures.append)
    infos = {"one/camera_info": "left", "two/camera_info": "right"}
    film(robot, listener, camera, infos, lambda: "two/camera_info" in camera.problem())
    assert f"nothing publishes {robot.namespace}/cam/a/camera_info" in camera.problem()
    assert "left_info" in camera.problem()
    assert not captures
