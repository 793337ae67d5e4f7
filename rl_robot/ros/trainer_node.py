"""trainer_node: reads the config, leads the run and writes its folder."""

from collections.abc import Callable
from pathlib import Path

from rclpy.duration import Duration

from rl_robot.core.config import assignments_for, load_settings
from rl_robot.core.errors import InputError
from rl_robot.robots.rig import Rig
from rl_robot.ros.messages import SETUP, Message
from rl_robot.ros.remote import Remote
from rl_robot.ros.training_node import MAX_ACTORS, TrainingNode, run_node
from rl_robot.runtime.run import describe_ending, exit_status, run_training
from rl_robot.runtime.trainer import Progress


def main() -> int:
    return run_node("trainer", _lead)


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
    config, out = (str(node.setting(name, "")) for name in ("config", "out"))
    options = assignments_for(*(node.setting(name, "") for name in ("method", "seed", "steps")))
    settings = load_settings([Path(config).expanduser()] if config else [], options)
    actors = node.setting("actors", 1)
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
