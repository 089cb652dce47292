"""stereo_node and point_match_node, in place of stereo_image_proc.launch.py."""

from launch import LaunchDescription

from sav_ros.nodes.launching import declared, stereo_nodes
from sav_ros.nodes.settings import PointNodeSettings, StereoNodeSettings


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declared(StereoNodeSettings, PointNodeSettings), stereo_nodes()])
