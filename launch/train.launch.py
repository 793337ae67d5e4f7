"""Train in simulation or on a real arm, with actors, trainer and replay buffer as nodes."""

import os
import re
import secrets
from datetime import datetime

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from rl_robot.ros.launching import (
    SWITCH,
    chosen_namespace,
    full_namespace,
    node,
    rig_arguments,
    texts,
)
from rl_robot.ros.messages import MAX_ACTORS

TRAINER_ARGUMENTS = {
    "task": "The arm task; see `rl-robot tasks`.",
    "method": "The learning method; see `rl-robot methods`.",
    "demos": "A folder of demonstrations to learn from.",
    "policy": "The trained policy that robot:=real starts from.",
    "env": "A Gymnasium task, in place of an arm task.",
    "seed": "The run's seed.",
    "steps": "A cap on environment steps.",
    "out": "The run folder, new or empty. Default: a new one in runs/.",
    "resume": "A run folder to go on with.",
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
            *rig_arguments(),
            DeclareLaunchArgument(
                "discovery",
                default_value="localhost",
                choices=["localhost", "subnet"],
                description="How far a simulated run can be seen. Trust every host within that.",
            ),
            DeclareLaunchArgument(
                "name", default_value="", description="By which other actors find this run."
            ),
            DeclareLaunchArgument(
                "join", description="Start only actors, for the run called `name`.", **SWITCH
            ),
            OpaqueFunction(function=start_nodes),
        ]
    )


def start_nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    name, is_joining = given["name"], given["join"].lower() == "true"
    namespace, for_trainer = chosen_namespace(context), texts("config", *TRAINER_ARGUMENTS)
    if given["robot"] == "real":
        if name or is_joining or given["discovery"] != "localhost":
            raise ValueError("robot:=real has one actor, and takes no name, join or discovery.")
        if not (given["out"] or given["resume"]):  # the actor needs to know it too
            started = f"{datetime.now().astimezone():%Y%m%d-%H%M%S}"
            suffix = full_namespace(context, namespace).replace("/", "-")
            given["out"] = f"runs/guided-{started}{suffix}"
        real = {"robot": "real"}
        return [
            node(context, "trainer_node", "trainer", namespace, real | for_trainer, prefix="nice"),
            node(context, "replay_node", "replay", namespace, real, prefix="nice"),
            node(context, "actor_node", "actor", namespace, real | texts("out", "resume")),
        ]
    needs_name = is_joining or given["discovery"] != "localhost"
    if (name or needs_name) and not re.fullmatch(r"[A-Za-z0-9]+(_[A-Za-z0-9]+)*", name):
        raise ValueError("name: name the run, with letters, digits and single underscores.")
    least = 0 if name and not is_joining else 1
    if not (given["actors"].isdecimal() and least <= int(given["actors"]) <= MAX_ACTORS):
        raise ValueError(f"actors: give a whole number from {least} to {MAX_ACTORS}.")
    # Runs without a name must not hear each other.
    namespace, reach = f"{namespace}/train_{name or secrets.token_hex(4)}", texts("discovery")
    actors = [simulated_actor(context, index, namespace) for index in range(int(given["actors"]))]
    if is_joining:
        return actors
    return [
        node(context, "trainer_node", "trainer", namespace, reach | for_trainer),
        node(context, "replay_node", "replay", namespace, reach, prefix="nice"),
        *actors,
    ]


def simulated_actor(context: LaunchContext, index: int, namespace: str) -> Node:
    """The others wait for the trainer, so that gets the cores first."""
    parameters = texts("discovery") | ({} if index else texts("gui"))
    name = f"actor_{secrets.randbits(48)}"  # other hosts start actors too
    return node(context, "actor_node", name, namespace, parameters, is_vital=False, prefix="nice")
