"""A whole run without ROS: trainer and replay in this process, and actors wherever they may be."""

from collections.abc import Callable

from rl_robot.config.settings import Settings
from rl_robot.problems.factory import make_problem
from rl_robot.replay.buffer import make_replay
from rl_robot.runtime.actors import open_actors
from rl_robot.runtime.run import run_training
from rl_robot.runtime.run_folder import RunRequest, Summary
from rl_robot.runtime.trainer import Progress, Trainer


def train_here(
    request: RunRequest, settings: Settings, report: Callable[[Progress], None] = lambda _: None
) -> Summary:
    """`settings` are the request's, which the caller has checked before this slow import."""
    problem, replay = make_problem(settings), make_replay(settings)
    with open_actors(settings, problem, replay) as actors:
        trainer = Trainer(settings, problem, actors, replay)
        with request.hold(settings) as folder:  # last, so that bad input leaves nothing behind
            return run_training(trainer, folder, report)
