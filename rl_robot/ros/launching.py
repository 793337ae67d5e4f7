"""What the launch files share."""

from typing import Any

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

SHARED_TOPICS = "/rosout", "/parameter_events"  # which ignore a node's namespace
SWITCH = {"default_value": "false", "choices": ["true", "false", "True", "False"]}


def node(
    executable: str,
    name: str,
    namespace: str | None,
    parameters: dict[str, Any],
    package: str = "rl_robot",
    *,
    is_vital: bool = True,
    **options: Any,
) -> Node:
    """The failure of a vital node ends the launch."""
    return Node(
        package=package,
        executable=executable,
        exec_name=executable,  # or the log would name the process after its prefix
        name=name,
        namespace=namespace,
        parameters=[parameters] if parameters else None,
        remappings=[(topic, namespace + topic) for topic in SHARED_TOPICS] if namespace else None,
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
        DeclareLaunchArgument("gui", description="Show the PyBullet window.", **SWITCH),
    ]


def texts(*arguments: str) -> dict[str, Any]:
    """Launch arguments as text parameters, or a folder called 010 would become the number 8."""
    return {name: ParameterValue(LaunchConfiguration(name), value_type=str) for name in arguments}


def _fail_with_node(event: Any, context: Any) -> None:
    """An exception is what both ends a launch and gives it a failing exit status."""
    if event.returncode != 0 and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}.")
