"""What the launch files share."""

import re
import socket
from typing import Any

from launch import LaunchContext
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rl_robot.ros.local_sockets import hold_locally

SHARED_TOPICS = "/rosout", "/parameter_events"  # which ignore a node's namespace
SWITCH = {"default_value": "false", "choices": ["true", "false", "True", "False"]}
WORD = r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*"

_reserved: list[socket.socket] = []  # until the launch ends


def node(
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
        _reserved.append(hold_locally(f"{namespace}/{name}", "launch"))
    remappings = [(topic, namespace + topic) for topic in SHARED_TOPICS]
    return Node(
        package=package,
        executable=executable,
        exec_name=executable,  # or the log would name the process after its prefix
        name=name,
        namespace=namespace or None,
        parameters=[parameters] if parameters else None,
        remappings=remappings if _is_under_sim(namespace) else None,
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
    """Absolute, or empty for a real arm that has none."""
    given = context.launch_configurations
    names = given["namespace"].strip("/")
    if names and not re.fullmatch(f"{WORD}(/{WORD})*", names):
        raise ValueError("namespace: give names such as left or lab/arm_2, each led by a letter.")
    namespace = names and f"/{names}"
    if given["robot"] == "sim":
        return namespace if _is_under_sim(namespace) else f"/sim{namespace}"
    if _is_under_sim(namespace):
        raise ValueError("namespace: /sim is for simulations. Give a real arm another.")
    return str(namespace)


def texts(*arguments: str) -> dict[str, Any]:
    """Launch arguments as text parameters, or a folder called 010 would become the number 8."""
    return {name: ParameterValue(LaunchConfiguration(name), value_type=str) for name in arguments}


def _is_under_sim(namespace: str) -> bool:
    return f"{namespace}/".startswith("/sim/")


def _fail_with_node(event: Any, context: Any) -> None:
    """An exception is what both ends a launch and gives it a failing exit status."""
    if event.returncode != 0 and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}.")
