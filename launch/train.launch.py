"""Train in simulation, with actors, trainer and replay buffer as separate nodes."""

import os
import secrets

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

TRAINER_ARGUMENTS = {
    "config": "A YAML file of settings.",
    "method": "The learning method; see `rl-robot methods`.",
    "seed": "The run's seed.",
    "steps": "A cap on environment steps.",
    "out": "The run folder, new or empty. Default: a new one in runs/.",
}
MAX_ACTORS = 256


def generate_launch_description() -> LaunchDescription:
    cores = len(os.sched_getaffinity(0))
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=description)
                for name, description in TRAINER_ARGUMENTS.items()
            ),
            DeclareLaunchArgument(
                "actors", default_value=str(min(cores, 4)), description="Simulations in parallel."
            ),
            DeclareLaunchArgument(
                "robot", default_value="sim", choices=["sim"], description="What the actors drive."
            ),
            DeclareLaunchArgument(
                "gui",
                default_value="false",
                choices=["true", "false", "True", "False"],
                description="Show the first actor's PyBullet window.",
            ),
            OpaqueFunction(function=start_nodes),
        ]
    )


def start_nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    actors = int(given["actors"]) if given["actors"].isdecimal() else 0
    if not 1 <= actors <= MAX_ACTORS:
        raise ValueError(f"actors: give a whole number from 1 to {MAX_ACTORS}.")
    namespace = f"/sim/train_{secrets.token_hex(4)}"  # runs on one machine must not hear each other

    def node(role: str, suffix: str = "", **parameters: object) -> Node:
        return Node(
            package="rl_robot",
            executable=f"{role}_node",
            name=role + suffix,
            namespace=namespace,
            parameters=[parameters] if parameters else None,
            output="screen",
            on_exit=fail_with_node,
        )

    # As text, or a folder called 010 would become the number 8.
    texts = {
        name: ParameterValue(LaunchConfiguration(name), value_type=str)
        for name in TRAINER_ARGUMENTS
    }
    has_window = given["gui"].lower() == "true"
    return [
        node("trainer", actors=actors, **texts),
        node("replay"),
        *(node("actor", f"_{n}", index=n, gui=has_window and n == 0) for n in range(actors)),
    ]


def fail_with_node(event: ProcessExited, context: LaunchContext) -> None:
    """An exception is what both ends a launch and gives it a failing exit status."""
    if event.returncode != 0 and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}.")
