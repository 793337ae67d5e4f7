"""rl-robot report."""

import argparse
import json
from pathlib import Path
from typing import Any

from rl_robot.reports import api


def add_report_command(commands: Any, output: argparse.ArgumentParser) -> None:
    command = commands.add_parser("report", parents=[output], help="write an HTML page on runs")
    add = command.add_argument
    add("runs", type=Path, nargs="+", metavar="DIR", help="run folders")
    add("--out", type=Path, metavar="FILE", help="default: report.html, in DIR if there is one")
    add("--episodes", type=int, default=100, metavar="N", help="of each test; default: 100")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    command.set_defaults(command=report)


def report(arguments: argparse.Namespace) -> int:
    result = api.report(
        arguments.runs, arguments.out, episodes=arguments.episodes, seed=arguments.seed
    )
    lines = [f"{run['run']}: {run['verdict']}" for run in result["runs"]]
    print(json.dumps(result) if arguments.json else "\n".join([*lines, f"Wrote {result['page']}."]))
    return 0
