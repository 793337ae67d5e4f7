"""rl-robot compare."""

import argparse
import json
import re
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from rl_robot.core.errors import InputError
from rl_robot.core.yaml_text import parse_yaml
from rl_robot.reports import api

OPTIONS = "config", "methods", "reference", "env", "steps", "seeds", "episodes"
NEXT_ASSIGNMENT = re.compile(r"\s+(?=[\w.-]+=)")  # so that a value may hold spaces
PIPE_WIDTH = 200  # characters


def add_compare_command(commands: Any, task: argparse.ArgumentParser) -> None:
    command = commands.add_parser("compare", parents=[task], help="train variants side by side")
    add = command.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="new, or one to go on with")
    add("--methods", nargs="+", action="extend", default=[], metavar="NAME", help="a variant each")
    repeatable = partial(add, action="append", default=[])
    repeatable("--run", metavar="'NAME: KEY=VALUE ...'", help="a variant of your own; repeatable")
    repeatable("--vary", metavar="KEY=A,B,...", help="each variant with each value; repeatable")
    add("--reference", metavar="NAME", help="the yardstick for progress; default: the first")
    add("--env", metavar="GYMNASIUM_ID", help="default: ball-in-cup")
    add("--steps", metavar="N", help="cap on each run's environment steps")
    add("--seeds", type=int, default=3, metavar="N", help="runs of each variant; default: 3")
    add("--episodes", type=int, default=100, metavar="N", help="of each test; default: 100")
    command.set_defaults(command=compare)


def compare(arguments: argparse.Namespace) -> int:
    summary = api.compare(
        arguments.out,
        arguments.set,
        runs=_each_once("--run", map(_run, arguments.run)),
        vary=_each_once("--vary", map(_values, arguments.vary)),
        report=partial(print, file=sys.stderr),
        **{name: getattr(arguments, name) for name in OPTIONS},
    )
    if arguments.json:
        print(json.dumps(summary))
    else:
        print_comparison(summary)
    return int(bool(summary["failures"]))


def print_comparison(summary: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    from rl_robot.reports.tables import comparison_tables

    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else PIPE_WIDTH
    for title, note, (corner, *headings), rows in comparison_tables(summary):
        figures = (Column(heading, justify="right", overflow="fold") for heading in headings)
        table = Table(Column(corner, overflow="fold"), *figures, box=None, pad_edge=False)
        for row in rows:
            table.add_row(*row)
        console.print(title, style="bold")
        console.print(table, note, "", sep="\n")
    print(f"The learning curves are in {summary['page']}.")


def _run(text: str) -> tuple[str, list[str]]:
    name, colon, assignments = (part.strip() for part in text.partition(":"))
    if not (name and colon):
        raise InputError(f"--run {text}: write 'NAME: KEY=VALUE ...', as in 'long: method=ppo'.")
    return name, list(filter(None, NEXT_ASSIGNMENT.split(assignments)))


def _values(text: str) -> tuple[str, list[Any]]:
    key, equals, values = text.partition("=")
    if not equals:
        raise InputError(f"--vary {text}: write KEY=A,B, as in rig.string_length=0.3,0.4.")
    return key.strip(), parse_yaml(f"[{values}]", f"--vary {text}")


def _each_once(option: str, pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found = {}
    for name, value in pairs:
        if name in found:
            raise InputError(f"{option}: {name} appears twice. Keep one.")
        found[name] = value
    return found
