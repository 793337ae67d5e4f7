"""A run, as reports read it."""

from pathlib import Path
from typing import Any, NamedTuple

from rl_robot.core.errors import InputError
from rl_robot.runtime import run_folder

Result = dict[str, Any]  # as `--json` prints it


class Run(NamedTuple):
    summary: dict[str, Any]  # of run.json
    curve: list[dict[str, float]]  # a row for each evaluation


def read_run(folder: Path) -> Run:
    summary = run_folder.read_summary(folder)
    if not summary:
        raise InputError(f"{folder}: it has no run.json. Give a folder that `train` made.")
    return Run(summary, run_folder.read_curve(folder))
