"""What the launch files share."""

import socket
from typing import Any

from launch import LaunchContext
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rl_robot.ros.local_sockets import hold_locally
from rl_robot.ros.namespaces import is_under_sim, namespace_for

SHARED_TOPICS = "/rosout", "/parameter_events"  # which ignore a node's namespace
SWITCH = {"default_value": "false", "choices": ["true", "false", "True", "False"]}

_reserved: list[socket.socket] = []  # until the launch ends


def node(
    context: LaunchContext,
    executable: str,
    name: str,
    namespace: str,
    parameters: dict[str, Any],
    package: str = "rl_robot",
    *,
    is_vital: bool = True,
    **options: Any,
) -> Node:
    """The failure of a vital node ends the launch."""
    if is_vital:  # or two launches at once could each get some of their names, and both fail
        _reserved.append(hold_locally(f"{full_namespace(context, namespace)}/{name}", "launch"))
    remappings = [(topic, namespace + topic) for topic in SHARED_TOPICS]
    return Node(
        package=package,
        executable=executable,
        exec_name=executable,  # or the log would name the process after its prefix
        name=name,
        namespace=namespace or None,
        parameters=[parameters] if parameters else None,
        remappings=remappings if is_under_sim(namespace) else None,
        output="screen",
        on_exit=_fail_with_node if is_vital else None,
        **options,
    )


def rig_arguments() -> list[DeclareLaunchArgument]:
    """The arguments that say which arm it is."""
    return [
        DeclareLaunchArgument(
            "config", default_value="", description="YAML files, with colons between them."
        ),
        DeclareLaunchArgument(
            "robot", default_value="sim", choices=["sim", "real"], description="Which arm it is."
        ),
        DeclareLaunchArgument(
            "namespace", default_value="", description="Of the nodes; a simulation's is below /sim."
        ),
        DeclareLaunchArgument("gui", description="Show the PyBullet window.", **SWITCH),
    ]


def chosen_namespace(context: LaunchContext) -> str:
    given = context.launch_configurations
    return namespace_for(given["robot"], given["namespace"])


def full_namespace(context: LaunchContext, namespace: str) -> str:
    """Nodes that are given none get that which an including launch file has pushed."""
    return namespace or str(context.launch_configurations.get("ros_namespace", "")).rstrip("/")


def texts(*arguments: str) -> dict[str, Any]:
    """Launch arguments as text parameters, or a folder called 010 would become the number 8."""
    return {name: ParameterValue(LaunchConfiguration(name), value_type=str) for name in arguments}


def _fail_with_node(event: Any, context: Any) -> None:
    """An exception is what both ends a launch and gives it a failing exit status."""
    if event.returncode != 0 and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}.")
