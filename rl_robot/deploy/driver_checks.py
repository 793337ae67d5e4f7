"""The doctor's verdicts on the topics, the controller and who commands it."""

import math
from collections.abc import Iterator
from typing import Any

from rl_robot.core.ros_parameters import OUR_NODES
from rl_robot.core.settings import Settings
from rl_robot.deploy.finding import Finding
from rl_robot.deploy.supervisor import FULL_SPEED
from rl_robot.deploy.survey import Survey, Topic

PATH_TOLERANCE = 0.2  # rad
# Each parameter's value, and what happens otherwise. Not every release has them all.
CONTROLLER_SETTINGS = {
    "interpolation_method": ("splines", "the limits hold only for its quintics"),
    "allow_trajectory_replacement": (False, "it would read past stamps as now"),
    "interpolate_from_desired_state": (True, "the first message would step the command"),
}


def check_driver(survey: Survey, settings: Settings, names: list[str]) -> Iterator[Finding]:
    for topic in (survey.joints, survey.ball, survey.command, survey.slider):
        if topic:
            yield _check_topic(topic, "listens to" if topic is survey.command else "publishes")
    yield _check_commanders(survey)
    if survey.slider and survey.slider.can_connect:
        yield _check_slider(survey.speed_scaling)
    if survey.controller.endswith("/simulation"):
        yield Finding("controller", "ok", "It is sim_node, which has nothing to set up.")
    elif survey.parameters is not None:
        problems = list(_controller_problems(survey.parameters, settings, names))
        yield from problems or [Finding("controller", "ok", f"{survey.controller} is set up well.")]
    elif survey.controller:
        message = f"{survey.controller} does not answer for its parameters."
        yield Finding("controller", "warning", message, "Compare them with docs/arms.md by hand.")


def _check_topic(topic: Topic, verb: str) -> Finding:
    if not topic.peers:
        choices = f" (seen: {', '.join(topic.alternatives[:5])})" if topic.alternatives else ""
        fix = f"Start its node, or set {topic.key}{choices}."
        return Finding("topics", "error", f"Nothing {verb} {topic.name}.", fix)
    for peer in topic.peers:
        if peer.kind != topic.kind:
            message = f"{peer.node} {verb} {topic.name} as {peer.kind}, not {topic.kind}."
            keys = topic.key.replace(
                "ball_sensor.topic", "ball_sensor.message or ball_sensor.topic"
            )
            return Finding("topics", "error", message, f"Change {keys}.")
        if peer.qos_problem:
            message = f"{peer.node} would not connect on {topic.name}: {peer.qos_problem}."
            return Finding("QoS", "error", message, "Give it ROS's default QoS on this topic.")
    nodes = ", ".join(peer.node for peer in topic.peers)
    return Finding("topics", "ok", f"{nodes} {verb} {topic.name}, with a fitting type and QoS.")


def _check_commanders(survey: Survey) -> Finding:
    """One of our nodes may be up already: it has a publisher even while it is idle."""
    nodes = survey.commanders
    message = f"Commands are published by {', '.join(nodes) or 'no node'}."
    if len(nodes) <= 1 and all(OUR_NODES.fullmatch(node.rpartition("/")[2]) for node in nodes):
        return Finding("commanders", "ok", message)
    return Finding("commanders", "error", message, "Stop all but the one node that is to run.")


def _check_slider(share: float) -> Finding:
    if math.isnan(share):
        return Finding("speed slider", "error", "No value came.", "Activate its broadcaster.")
    message = f"It is at {share:.0%}."
    if share < FULL_SPEED:
        return Finding("speed slider", "error", message, "Run the robot's program, at 100%.")
    return Finding("speed slider", "ok", message)


def _controller_problems(
    parameters: dict[str, Any], settings: Settings, names: list[str]
) -> Iterator[Finding]:
    joints = parameters.get("joints")
    if not isinstance(joints, list):
        message = "The node that listens has no `joints`, so it is no trajectory controller."
        yield Finding("controller", "error", message, "Start it, or set driver.trajectory.")
        return
    is_partial = parameters.get("allow_partial_joints_goal") and set(names) < set(joints)
    if set(joints) != set(names) and not is_partial:
        message = f"Its joints are {joints}, not {names}."
        yield Finding("controller", "error", message, "Change them, or driver.joint_names.")
    for name, (wanted, reason) in CONTROLLER_SETTINGS.items():
        if parameters.get(name, wanted) != wanted:
            message = f"{name} is {str(parameters[name]).lower()}: {reason}."
            yield Finding("controller", "error", message, f"Set it to {str(wanted).lower()}.")
    tolerances = {name: parameters.get(f"constraints.{name}.trajectory") or 0.0 for name in joints}
    fix = f"Set constraints.<joint>.trajectory to {PATH_TOLERANCE}."
    if loose := [name for name, value in tolerances.items() if not 0 < value <= PATH_TOLERANCE]:
        message = (
            f"Releasing the robot's stop could move {', '.join(loose)}: no tight path tolerance."
        )
        yield Finding("controller", "error", message, fix)
    least = settings.guards.tracking_error
    if tight := [name for name, value in tolerances.items() if 0 < value < least]:
        message = f"A swing may exceed the path tolerance of {', '.join(tight)}."
        yield Finding("controller", "warning", message, fix)
