"""trainer_node: reads the config, leads the run and writes its folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rl_robot import __version__
from rl_robot.config.assignments import SHORT_OPTIONS
from rl_robot.core.errors import InputError
from rl_robot.core.packing import Message
from rl_robot.policies.compatibility import rig_for_policy
from rl_robot.policies.policy_file import FILE_NAME, read_policy
from rl_robot.problems.factory import make_problem
from rl_robot.reports.task_report import caveat
from rl_robot.ros.local_sockets import hold_locally
from rl_robot.ros.messages import SETUP, folder_id
from rl_robot.ros.process import config_files, path_parameter, short_options
from rl_robot.ros.remote import Remote
from rl_robot.ros.training_node import TrainingNode, run_training_node
from rl_robot.runtime.run import run_training
from rl_robot.runtime.run_folder import RunRequest, describe_ending, exit_status
from rl_robot.runtime.trainer import Progress, Trainer

Run = tuple[Trainer, Path, Message]  # with its folder, and what actors need beside the settings


def main() -> int:
    return run_training_node("trainer", _lead)


def _lead(node: TrainingNode) -> int:
    with hold_locally(node.get_namespace(), "trainer"):  # whatever its node is called
        announce = node.sender(SETUP)
        try:
            return _train(node, announce)
        finally:
            announce(Message({"is_over": True}, {}))
            node.flush(SETUP)


def _train(node: TrainingNode, announce: Callable[[Message], None]) -> int:
    out, resume, policy = (path_parameter(node, name) for name in ("out", "resume", "policy"))
    options = short_options(node, *SHORT_OPTIONS)
    if resume and node.is_real and (resume / FILE_NAME).exists():  # unless it was killed at once
        policy = resume / FILE_NAME
    if bool(policy) != node.is_real:
        raise InputError("policy: robot:=real starts from a trained policy, and only it takes one.")
    request, remote = RunRequest(config_files(node), options, out, resume), Remote(node)

    def report(progress: Progress) -> None:
        if progress.milestone:
            node.get_logger().info(progress.milestone)

    with _on_the_robot(request, policy, remote) if policy else _simulated(request, remote) as run:
        trainer, folder, (header, arrays) = run
        settings = trainer.settings.model_dump(mode="json")
        announce(Message({"settings": settings, "version": __version__, **header}, arrays))
        summary = run_training(trainer, folder, report)
    aside = {} if trainer.settings.env else caveat(trainer.settings)
    node.get_logger().info(describe_ending(summary | aside))
    return exit_status(summary)


@contextmanager
def _simulated(request: RunRequest, remote: Remote) -> Iterator[Run]:
    settings = request.settings()
    trainer = Trainer(settings, make_problem(settings), remote.actors(settings), remote)
    with request.hold(settings) as folder:
        yield trainer, folder, Message({}, {})


@contextmanager
def _on_the_robot(request: RunRequest, start: Path, remote: Remote) -> Iterator[Run]:
    from rl_robot.adaptation.robot_trainer import RobotTrainer

    stored = read_policy(start)
    settings = request.settings(stored.settings)
    if settings.method != "guided" or settings.demos or settings.training.steps is not None:
        raise InputError(
            "robot:=real takes no method, demos or steps. Its budget is robot.attempts."
        )
    if settings.robot.dead_man and not settings.recorder.gamepad.is_named:
        raise InputError(
            "robot.dead_man: no gamepad is named. "
            "Give recorder.gamepad.topic in a config file, or take robot.dead_man out."
        )
    rig, trained = rig_for_policy(stored.rig, settings.task_settings), stored.problem.description()
    with request.hold(settings) as folder:
        trainer = RobotTrainer(
            settings, rig, stored.policy, folder, remote.actors(settings), remote
        )
        header = {"trained_on": trained.header, "folder_id": folder_id(folder)}
        yield trainer, folder, Message(header, trained.arrays)
