"""rl-robot train."""

import argparse
import json

from rl_robot import api

OPTIONS = ("config", "method", "env", "demos", "steps", "seed", "out", "resume")


def train(arguments: argparse.Namespace) -> int:
    from rl_robot.cli.progress import progress_bar

    options = {name: getattr(arguments, name) for name in OPTIONS}
    with progress_bar() as report:
        summary = api.train(arguments.set, report=report, **options)

    from rl_robot.runtime.run import describe_ending, exit_status

    print(json.dumps(summary) if arguments.json else describe_ending(summary))
    return exit_status(summary)
