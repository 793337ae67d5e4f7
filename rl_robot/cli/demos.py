"""rl-robot demos."""

import argparse
import json
import math
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from rl_robot import api
from rl_robot.recordings.table_options import UNITS, TableOptions


def add_demos_commands(
    commands: Any, output: argparse.ArgumentParser, task: argparse.ArgumentParser
) -> None:
    """`output` gives --json; `task` gives that, --config and --set."""
    demos = commands.add_parser("demos", help="import, list and generate demonstrations")
    verbs = demos.add_subparsers(required=True, metavar="COMMAND")

    command = verbs.add_parser("import", parents=[task], help="from bags and tables")
    command.add_argument("path", type=Path, metavar="PATH", help="a bag, a table or a folder")
    command.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a folder to add to"
    )
    _add_table_options(command.add_argument_group("for tables that leave these unclear"))
    command.set_defaults(command=import_demos)

    command = verbs.add_parser("list", parents=[output], help="show and plot a folder")
    command.add_argument("folder", type=Path, metavar="DIR")
    command.add_argument("--plot", type=Path, metavar="FILE", help=".png, .svg or .pdf")
    command.set_defaults(command=list_demos)

    command = verbs.add_parser("generate", parents=[task], help="script some with the optimiser")
    command.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a folder to add to"
    )
    command.add_argument(
        "--episodes",
        type=_between(int, 1, api.MAX_DEMOS),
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


def import_demos(arguments: argparse.Namespace) -> int:
    options = {key.name: getattr(arguments, key.name) for key in fields(TableOptions)}
    result = api.import_demos(
        arguments.path, arguments.out, arguments.set, config=arguments.config, **options
    )
    if arguments.json:
        print(json.dumps(result))
    else:
        for line in result["skipped"]:
            print(f"Skipped {line}")
        _print_table(result["imported"])
    return 0


def list_demos(arguments: argparse.Namespace) -> int:
    summaries = api.list_demos(arguments.folder, plot=arguments.plot)
    if arguments.json:
        print(json.dumps(summaries))
    else:
        _print_table(summaries)
    return 0


def generate(arguments: argparse.Namespace) -> int:
    result = api.generate_demos(
        arguments.out,
        arguments.set,
        config=arguments.config,
        episodes=arguments.episodes,
        failures=arguments.failures,
        seed=arguments.seed,
    )
    text = "Wrote {episodes} scripted demonstrations to {out}; {catches} catch."
    print(json.dumps(result) if arguments.json else text.format_map(result))
    return 0


def _print_table(summaries: list[api.Result]) -> None:
    from rl_robot.recordings.overview import print_table

    print_table(summaries)


def _add_table_options(group: Any) -> None:
    add = group.add_argument
    add(
        "--rate",
        type=_between(float, 1, api.MAX_TABLE_RATE),
        metavar="HZ",
        help="of rows without times",
    )
    add("--time", metavar="COLUMN")
    add("--joints", type=_columns, default=(), metavar="A,B,...", help="from base to flange")
    add("--ball", type=_columns, default=(), metavar="X,Y,Z", help="the ball's columns")
    add("--ball-table", type=Path, metavar="FILE", help="a second table, with the ball")
    for quantity, units in UNITS.items():
        add(f"--{quantity}-unit", choices=units)


def _columns(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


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
