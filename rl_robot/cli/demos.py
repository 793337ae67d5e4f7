"""rl-robot demos."""

import argparse
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rl_robot.core.config import assignments_for, load_settings

MAX_EPISODES = 100_000


def add_demos_commands(
    commands: Any, output: argparse.ArgumentParser, task: argparse.ArgumentParser
) -> None:
    """`output` gives --json; `task` gives that, --config and --set."""
    demos = commands.add_parser("demos", help="import, list and generate demonstrations")
    verbs = demos.add_subparsers(required=True, metavar="COMMAND")

    command = verbs.add_parser("generate", parents=[task], help="script some with the optimiser")
    command.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a folder to add to"
    )
    command.add_argument(
        "--episodes",
        type=_between(int, 1, MAX_EPISODES),
        default=50,
        metavar="N",
        help="default: 50",
    )
    command.add_argument(
        "--failures",
        type=_between(float, 0, 1),
        default=0.0,
        metavar="SHARE",
        help="of episodes that miss; default: 0",
    )
    command.add_argument("--seed", metavar="N", help="default: 0")
    command.set_defaults(command=generate)


def generate(arguments: argparse.Namespace) -> int:
    settings = load_settings(arguments.config, arguments.set + assignments_for(seed=arguments.seed))

    from rl_robot.methods.guided.scripted import generate_demonstrations
    from rl_robot.replay.demonstrations import save_demonstrations
    from rl_robot.robots.rig import Rig

    rig = Rig(settings.task)
    made = list(generate_demonstrations(rig, arguments.episodes, arguments.failures, settings.seed))
    save_demonstrations(arguments.out, made, rig)
    catches = sum(demonstration.is_success for demonstration in made)
    if arguments.json:
        print(json.dumps({"out": str(arguments.out), "episodes": len(made), "catches": catches}))
    else:
        print(f"Wrote {len(made)} scripted demonstrations to {arguments.out}; {catches} catch.")
    return 0


def _between(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            whole = "whole " * (kind is int)
            raise argparse.ArgumentTypeError(f"give a {whole}number from {low} to {high}")
        return value

    return parse
