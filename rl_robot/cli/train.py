"""rl-robot train."""

import argparse
import json
from pathlib import Path

from rl_robot.core.config import assignments_for, load_settings
from rl_robot.core.settings import Settings


def train(arguments: argparse.Namespace) -> int:
    options = assignments_for(
        arguments.method, arguments.seed, arguments.steps, arguments.demos, arguments.env
    )
    settings = load_settings(arguments.config, arguments.set + options)
    return _train(settings, arguments.out, as_json=arguments.json)


def _train(settings: Settings, out: Path | None, *, as_json: bool) -> int:
    from rl_robot.cli.progress import progress_bar
    from rl_robot.replay.buffer import make_replay
    from rl_robot.runtime.actor import Actor
    from rl_robot.runtime.local import LocalActors
    from rl_robot.runtime.run import describe_ending, exit_status, run_training
    from rl_robot.runtime.run_folder import create_run_folder
    from rl_robot.runtime.trainer import Trainer
    from rl_robot.tasks.problem import make_problem

    with progress_bar() as report:
        problem = make_problem(settings)
        with problem.make_environment() as environment:
            replay = make_replay(settings)
            actors = LocalActors(Actor(environment), replay)
            trainer = Trainer(settings, problem, actors, replay)
            # The folder comes last, so that bad input leaves nothing behind.
            summary = run_training(trainer, create_run_folder(out, settings), report)
    print(json.dumps(summary) if as_json else describe_ending(summary))
    return exit_status(summary)
