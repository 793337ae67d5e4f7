"""rl-robot report and compare."""

import re
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rl_robot.api.arguments import Result
from rl_robot.api.reports import compare, report
from rl_robot.cli.command import Commands, add_command, table_console
from rl_robot.core.errors import InputError
from rl_robot.core.yaml_text import parse_yaml

NEXT_ASSIGNMENT = re.compile(r"\s+(?=[\w.-]+=)")  # so that a value may hold spaces


def add_commands(commands: Commands) -> None:
    about = "write an HTML page on runs and logs of attempts"
    add = add_command(commands, "report", about, report, _show_report, takes_settings=False)
    add("runs", type=Path, nargs="+", metavar="DIR", help="runs, folders of bags, or bags")
    add("--out", type=Path, metavar="FILE", help="default: report.html, in DIR if there is one")
    add("--episodes", type=int, metavar="N", help="of each test; default: 100")
    add("--seed", type=int, metavar="N", help="default: 0")

    about = "train variants side by side"
    add = add_command(commands, "compare", about, _compare, show_comparison, status=_has_failures)
    add("--out", type=Path, required=True, metavar="DIR", help="new, or one to go on with")
    add("--methods", nargs="+", action="extend", metavar="NAME", help="a variant each")
    repeatable = partial(add, action="append")
    repeatable("--run", metavar="'NAME: KEY=VALUE ...'", help="a variant of your own; repeatable")
    repeatable("--vary", metavar="KEY=A,B,...", help="each variant with each value; repeatable")
    add("--reference", metavar="NAME", help="the yardstick for progress; default: the first")
    add("--env", metavar="GYMNASIUM_ID", help="in place of an arm task")
    add("--steps", metavar="N", help="cap on each run's environment steps")
    add("--seeds", type=int, metavar="N", help="runs of each variant; default: 3")
    add("--episodes", type=int, metavar="N", help="of each test; default: 100")


def show_comparison(summary: Result) -> None:
    from rich.table import Column, Table

    from rl_robot.reports.tables import comparison_tables

    console = table_console()
    for title, note, (corner, *headings), rows in comparison_tables(summary):
        figures = (Column(heading, justify="right", overflow="fold") for heading in headings)
        table = Table(Column(corner, overflow="fold"), *figures, box=None, pad_edge=False)
        for row in rows:
            table.add_row(*row)
        console.print(title, style="bold")
        console.print(table, note, "", sep="\n")
    print(f"The learning curves are in {summary['page']}.")


def _show_report(result: Result) -> None:
    for run in result["runs"]:
        print(f"{run['run']}: {run['verdict']}")
    for log in result["logs"]:
        print(f"{log['log']}: {log['verdict']}")
        for heading in "outcomes", "causes":
            if counts := ", ".join(f"{name} {count}" for name, count in log[heading].items()):
                print(f"  {heading.capitalize()}: {counts}")
    print(f"Wrote {result['page']}.")


def _compare(run: Sequence[str] = (), vary: Sequence[str] = (), **options: Any) -> Result:
    return compare(
        runs=_each_once("--run", map(_run, run)),
        vary=_each_once("--vary", map(_values, vary)),
        report=partial(print, file=sys.stderr),
        **options,
    )


def _has_failures(summary: Result) -> int:
    return int(bool(summary["failures"]))


def _run(text: str) -> tuple[str, list[str]]:
    name, colon, assignments = (part.strip() for part in text.partition(":"))
    if not (name and colon):
        raise InputError(f"--run {text}: write 'NAME: KEY=VALUE ...', as in 'long: method=ppo'.")
    return name, list(filter(None, NEXT_ASSIGNMENT.split(assignments)))


def _values(text: str) -> tuple[str, list[Any]]:
    key, equals, values = text.partition("=")
    if not equals:
        raise InputError(f"--vary {text}: write KEY=A,B, as in rig.ball_mass=0.02,0.03.")
    return key.strip(), parse_yaml(f"[{values}]", f"--vary {text}")


def _each_once(option: str, pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found = {}
    for name, value in pairs:
        if name in found:
            raise InputError(f"{option}: {name} appears twice. Keep one.")
        found[name] = value
    return found
