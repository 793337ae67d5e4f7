"""trainer_node: reads the config, leads the run and writes its folder."""

from collections.abc import Callable
from pathlib import Path

from rclpy.duration import Duration

from rl_robot.core.config import assignments_for, load_settings
from rl_robot.core.errors import InputError
from rl_robot.robots.rig import Rig
from rl_robot.ros.messages import MAX_ACTORS, SETUP, Message
from rl_robot.ros.process import config_files, parameter
from rl_robot.ros.remote import Remote
from rl_robot.ros.training_node import TrainingNode, run_training_node
from rl_robot.runtime.run import describe_ending, exit_status, run_training
from rl_robot.runtime.trainer import Progress


def main() -> int:
    return run_training_node("trainer", _lead)


def _lead(node: TrainingNode) -> int:
    announce = node.sender(SETUP)
    try:
        return _train(node, announce)
    finally:
        announce(Message({"is_over": True}, {}))
        for publisher in node.publishers:
            if publisher.topic_name == node.resolve_topic_name(SETUP):
                publisher.wait_for_all_acked(Duration(seconds=1))


def _train(node: TrainingNode, announce: Callable[[Message], None]) -> int:
    out = str(parameter(node, "out", ""))
    names = "method", "seed", "steps", "demos"
    options = assignments_for(*(parameter(node, name, "") for name in names))
    settings = load_settings(config_files(node), options)
    actors = parameter(node, "actors", 1)
    if not isinstance(actors, int) or not 1 <= actors <= MAX_ACTORS:
        raise InputError(f"actors: give a whole number from 1 to {MAX_ACTORS}.")
    rig = Rig(settings.task)
    folder = Path(out).expanduser() if out else None
    remote = Remote(node)
    announce(Message({"settings": settings.model_dump(mode="json"), "actors": actors}, {}))

    def report(progress: Progress) -> None:
        if progress.milestone:
            node.get_logger().info(progress.milestone)

    summary = run_training(settings, rig, folder, remote, remote, report)
    node.get_logger().info(describe_ending(summary))
    return exit_status(summary)
