"""A recording through the live nodes, on its own clock. It all stops when the recording ends."""

from typing import Any

from launch import LaunchDescription
from launch.actions import OpaqueFunction, Shutdown

from sav_ros.nodes.launch_values import file_parameters, typed_arguments
from sav_ros.nodes.launching import declared, namespaces, node, stereo_nodes
from sav_ros.nodes.settings import (
    InputSettings,
    PointNodeSettings,
    ReplaySettings,
    StereoNodeSettings,
)


def _player(context: Any) -> list[Any]:
    given = context.launch_configurations
    stored = file_parameters(given["params_file"], namespaces(context), "replay_node")
    parameters = stored | typed_arguments(ReplaySettings, given)
    return [node(context, "replay_node", parameters, on_exit=Shutdown())]


def generate_launch_description() -> LaunchDescription:
    # The camera's settings describe the recording. The player gives the nodes a plain camera.
    nodes = stereo_nodes(use_sim_time=True, **vars(InputSettings(units="m")))
    arguments = declared(ReplaySettings, StereoNodeSettings, PointNodeSettings)
    return LaunchDescription([*arguments, OpaqueFunction(function=_player), nodes])
