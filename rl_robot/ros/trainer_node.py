"""trainer_node: reads the config, leads the run and writes its folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rclpy.duration import Duration

from rl_robot import __version__
from rl_robot.core.assignments import assignments_for
from rl_robot.core.errors import InputError
from rl_robot.core.packing import Message
from rl_robot.policies.compatibility import rig_for_policy
from rl_robot.policies.policy_file import FILE_NAME, read_policy
from rl_robot.ros.messages import SETUP
from rl_robot.ros.process import config_files, parameter
from rl_robot.ros.remote import Remote
from rl_robot.ros.training_node import TrainingNode, run_training_node
from rl_robot.runtime.run import run_training
from rl_robot.runtime.run_folder import RunRequest, describe_ending, exit_status
from rl_robot.runtime.trainer import Progress, Trainer, Training
from rl_robot.tasks.problem import make_problem

Run = tuple[Training, Path, dict[str, str]]  # with its folder, and the paths that actors need


def main() -> int:
    return run_training_node("trainer", _lead)


def _lead(node: TrainingNode) -> int:
    announce = node.sender(SETUP)
    try:
        return _train(node, announce)
    finally:
        announce(Message({"is_over": True}, {}))
        for publisher in node.publishers:
            if publisher.topic_name == node.full_name(SETUP):
                publisher.wait_for_all_acked(Duration(seconds=1))


def _train(node: TrainingNode, announce: Callable[[Message], None]) -> int:
    texts = (str(parameter(node, name, "")) for name in ("out", "resume", "policy"))
    out, resume, policy = (Path(text).expanduser() if text else None for text in texts)
    names = "method", "seed", "steps", "demos", "env"
    options = assignments_for(*(parameter(node, name, "") for name in names))
    if resume and node.is_real and (resume / FILE_NAME).exists():  # unless it was killed at once
        policy = resume / FILE_NAME
    if bool(policy) != node.is_real:
        raise InputError("policy: robot:=real starts from a trained policy, and only it takes one.")
    request, remote = RunRequest(config_files(node), options, out, resume), Remote(node)

    def report(progress: Progress) -> None:
        if progress.milestone:
            node.get_logger().info(progress.milestone)

    with _on_the_robot(request, policy, remote) if policy else _simulated(request, remote) as run:
        trainer, folder, places = run
        settings = trainer.settings.model_dump(mode="json")
        announce(Message({"settings": settings, "version": __version__, **places}, {}))
        summary = run_training(trainer, folder, report)
    node.get_logger().info(describe_ending(summary))
    return exit_status(summary)


@contextmanager
def _simulated(request: RunRequest, remote: Remote) -> Iterator[Run]:
    settings = request.settings()
    trainer = Trainer(settings, make_problem(settings), remote.actors(settings), remote)
    with request.hold(settings) as folder:
        yield trainer, folder, {}


@contextmanager
def _on_the_robot(request: RunRequest, start: Path, remote: Remote) -> Iterator[Run]:
    from rl_robot.adaptation.logs import ATTEMPTS_FOLDER
    from rl_robot.adaptation.robot_trainer import RobotTrainer

    stored = read_policy(start)
    settings = request.settings(stored.settings)
    if settings.method != "guided" or settings.demos or settings.training.steps is not None:
        raise InputError(
            "robot:=real takes no method, demos or steps. Its budget is robot.attempts."
        )
    rig = rig_for_policy(stored.rig, settings.task)
    with request.hold(settings) as folder:
        places = {"policy": str(start.absolute()), "logs": str(folder.absolute() / ATTEMPTS_FOLDER)}
        yield (
            RobotTrainer(settings, rig, stored.policy, folder, remote.actors(settings), remote),
            folder,
            places,
        )
