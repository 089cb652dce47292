"""The demo's scenes through the live nodes, shown in RViz."""

from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from sav_ros.nodes.launching import declared, node, stereo_nodes
from sav_ros.nodes.settings import PointNodeSettings, StereoNodeSettings


def _camera(context: Any) -> list[Node]:
    return [node(context, "demo_camera", {})]


def generate_launch_description() -> LaunchDescription:
    view = PathJoinSubstitution([FindPackageShare("sav_ros"), "config", "demo.rviz"])
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "rviz", default_value="true", description="Whether to open RViz."
            ),
            *declared(StereoNodeSettings, PointNodeSettings),
            OpaqueFunction(function=_camera),
            stereo_nodes(),
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=LaunchConfiguration("namespace"),
                arguments=["-d", view],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
        ]
    )
