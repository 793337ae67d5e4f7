"""The doctor's verdicts on the topics, the controller and who commands it."""

from collections.abc import Iterator

from rl_robot.config.ros_parameters import OUR_NODES
from rl_robot.config.settings import Settings
from rl_robot.deploy.controller_checks import check_controller
from rl_robot.deploy.finding import Finding, what_and_fix
from rl_robot.deploy.link import FULL_SPEED, describe_scaling
from rl_robot.deploy.survey import Survey, Topic
from rl_robot.tasks.rig import Rig


def check_driver(survey: Survey, settings: Settings, rig: Rig) -> Iterator[Finding]:
    for topic in (survey.joints, survey.ball, survey.command, survey.slider):
        if topic:
            yield _check_topic(topic, "listens to" if topic is survey.command else "publishes")
    yield _check_commanders(survey)
    if survey.slider and survey.slider.can_connect:
        yield _check_slider(survey.speed_scaling)
    yield from check_controller(survey.listeners, settings, rig)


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
    if survey.has_goal:
        message = "The controller's action has a goal under way, as from MoveIt."
        return Finding("commanders", "error", message, "Let it end, or cancel it.")
    nodes = survey.commanders
    message = f"Commands are published by {', '.join(nodes) or 'no node'}."
    if len(nodes) <= 1 and all(OUR_NODES.fullmatch(node.rpartition("/")[2]) for node in nodes):
        return Finding("commanders", "ok", message)
    return Finding("commanders", "error", message, "Stop all but the one node that is to run.")


def _check_slider(share: float) -> Finding:
    if share >= FULL_SPEED:
        return Finding("speed slider", "ok", f"It is at {share:.0%}.")
    return Finding("speed slider", "error", *what_and_fix(describe_scaling(share)))
