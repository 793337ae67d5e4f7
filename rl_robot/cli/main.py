"""The command line. Each command imports what it needs, so help and errors come at once."""

import argparse
import sys
from collections.abc import Sequence

from rl_robot import __version__
from rl_robot.cli import demos, doctor, identify, policies, reports, train
from rl_robot.core.errors import run_program


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    return run_program(
        lambda: arguments.command(arguments),
        lambda text: print(f"rl-robot: {text}", file=sys.stderr),
    )


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("rl-robot", description="Teach a robot arm a skill.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (train, policies, reports, demos, identify, doctor):
        group.add_commands(commands)
    return parser
