"""The commands that show runs and policies."""

import argparse
from typing import Any

from rl_robot.cli.compare import add_compare_command
from rl_robot.cli.play import add_play_command
from rl_robot.cli.report import add_report_command


def add_viewing_commands(
    commands: Any, output: argparse.ArgumentParser, task: argparse.ArgumentParser
) -> None:
    """`output` gives --json; `task` gives that, --config and --set."""
    add_play_command(commands, task)
    add_report_command(commands, output)
    add_compare_command(commands, task)
