"""Train in simulation or on a real arm, with actors, trainer and replay buffer as nodes."""

import os
import secrets

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from rl_robot.ros.launching import SWITCH, node, texts
from rl_robot.ros.messages import MAX_ACTORS

TRAINER_ARGUMENTS = {
    "config": "YAML files, with colons between them.",
    "method": "The learning method; see `rl-robot methods`.",
    "demos": "A folder of demonstrations to learn from.",
    "policy": "The trained policy that robot:=real starts from.",
    "env": "A Gymnasium task, in place of ball-in-cup.",
    "seed": "The run's seed.",
    "steps": "A cap on environment steps.",
    "out": "The run folder, new or empty. Default: a new one in runs/.",
}


def generate_launch_description() -> LaunchDescription:
    actors = min(max(len(os.sched_getaffinity(0)) - 1, 1), 4)  # the trainer needs a core too
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=description)
                for name, description in TRAINER_ARGUMENTS.items()
            ),
            DeclareLaunchArgument(
                "actors", default_value=str(actors), description="Simulations in parallel."
            ),
            DeclareLaunchArgument(
                "robot",
                default_value="sim",
                choices=["sim", "real"],
                description="What the actors drive.",
            ),
            DeclareLaunchArgument("gui", description="Show the first actor's window.", **SWITCH),
            OpaqueFunction(function=start_nodes),
        ]
    )


def start_nodes(context: LaunchContext) -> list[object]:
    if context.launch_configurations["robot"] == "real":
        real = {"robot": "real"}
        return [
            node("trainer_node", "trainer", None, real | texts(*TRAINER_ARGUMENTS), prefix="nice"),
            node("replay_node", "replay", None, real, prefix="nice"),
            node("actor_node", "actor", None, real),
        ]
    given = context.launch_configurations["actors"]
    actors = int(given) if given.isdecimal() else 0
    if not 1 <= actors <= MAX_ACTORS:
        raise ValueError(f"actors: give a whole number from 1 to {MAX_ACTORS}.")
    namespace = f"/sim/train_{secrets.token_hex(4)}"  # runs on one machine must not hear each other
    # The others wait for the trainer, so it gets the cores first.
    return [
        node("trainer_node", "trainer", namespace, {"actors": actors} | texts(*TRAINER_ARGUMENTS)),
        node("replay_node", "replay", namespace, {}, prefix="nice"),
        *(
            node(
                "actor_node",
                f"actor_{n}",
                namespace,
                {"index": n} | ({} if n else texts("gui")),
                prefix="nice",
            )
            for n in range(actors)
        ),
    ]
