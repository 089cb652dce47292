"""What the launch files share. Every setting of a node is a launch argument."""

from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from sav_ros.nodes.launch_values import file_parameters, typed_arguments
from sav_ros.nodes.settings import LaunchSettings, PointNodeSettings, StereoNodeSettings
from sav_ros.settings import Settings


def declared(*kinds: type[Settings]) -> list[Any]:
    """An argument for each setting. It is empty unless given, so that a file's value can hold."""
    kinds = LaunchSettings, *kinds
    rules = {name: rule for kind in kinds for name, rule in kind.rules()}
    return [
        DeclareLaunchArgument(
            name, default_value="", description=f"{r.description} ({r.default!r})"
        )
        for name, r in rules.items()
    ]


def namespaces(context: Any) -> tuple[str, str]:
    """The one that an including file has pushed, and the `namespace` argument."""
    given = context.launch_configurations
    return given.get("ros_namespace", ""), given["namespace"]


def stereo_nodes(**fixed: Any) -> Any:
    """Starts both nodes. Arguments override the file, and `fixed` overrides both."""

    def start(context: Any) -> list[Any]:
        given = context.launch_configurations
        own = typed_arguments(LaunchSettings, given)
        implied = {"use_sim_time": own["use_sim_time"]} if "use_sim_time" in own else {}
        if own.get("launch_image_proc") is False:
            implied["images"] = "rectified"
        kinds: dict[str, type[Settings]] = {"stereo_node": StereoNodeSettings}
        if LaunchSettings(**own).services:
            kinds["point_match_node"] = PointNodeSettings
        nodes = []
        for name, kind in kinds.items():
            stored = file_parameters(given["params_file"], namespaces(context), name)
            nodes.append(
                node(context, name, stored | implied | typed_arguments(kind, given) | fixed)
            )
        return nodes

    return OpaqueFunction(function=start)


def node(context: Any, name: str, parameters: dict[str, Any], **options: Any) -> Any:
    """One of our executables, in the `namespace` argument's namespace."""
    return Node(
        package="sav_ros",
        executable=name,
        namespace=context.launch_configurations["namespace"] or None,
        parameters=[parameters] if parameters else None,
        output="screen",
        **options,
    )
