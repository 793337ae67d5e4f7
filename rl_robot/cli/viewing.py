"""The commands that show runs and policies."""

import argparse
from typing import Any


def add_viewing_commands(
    commands: Any, output: argparse.ArgumentParser, task: argparse.ArgumentParser
) -> None:
    """`output` gives --json; `task` gives that, --config and --set."""
