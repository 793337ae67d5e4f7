"""A whole run without ROS: trainer and replay in this process, and actors wherever they may be."""

from collections.abc import Callable
from contextlib import ExitStack, closing

from rl_robot.config.settings import Settings
from rl_robot.core.packing import Message
from rl_robot.problems.factory import make_problem
from rl_robot.replay.buffer import make_replay
from rl_robot.runtime.distribution import DistributedActors
from rl_robot.runtime.episode_messages import decode_episodes
from rl_robot.runtime.local import JobRunner, worker_for
from rl_robot.runtime.run import run_training
from rl_robot.runtime.run_folder import RunRequest, Summary
from rl_robot.runtime.trainer import Progress, Trainer
from rl_robot.runtime.workers import Workers


def train_here(
    request: RunRequest, settings: Settings, report: Callable[[Progress], None] = lambda _: None
) -> Summary:
    """`settings` are the request's, which the caller has checked before this slow import."""
    problem, replay = make_problem(settings), make_replay(settings)
    scale, values = settings.scale, settings.model_dump(mode="json")

    def store(answers: list[Message]) -> None:
        replay.add(decode_episodes(*answers))

    with ExitStack() as held:
        workers = held.enter_context(closing(Workers(scale, worker_for, settings=values)))
        here = None
        if not workers.is_remote:
            here = held.enter_context(closing(JobRunner(settings, problem)))
        if scale.workers or scale.address:
            workers.start(workers.most - bool(here))
        actors = DistributedActors(workers, store, overlap=settings.training.overlap, here=here)
        trainer = Trainer(settings, problem, actors, replay)
        with request.hold(settings) as folder:  # last, so that bad input leaves nothing behind
            return run_training(trainer, folder, report)
