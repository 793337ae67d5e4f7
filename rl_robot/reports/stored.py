"""Read what runs and comparisons have stored, refusing what is damaged or newer."""

import json
from collections.abc import Mapping
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple

from rl_robot.core.errors import InputError
from rl_robot.core.files import MEBIBYTE, read_bytes
from rl_robot.runtime import run_folder

SUMMARY_KEYS = {"method": str, "seed": int, "status": str, "steps": int, "seconds": int | float}


class Run(NamedTuple):
    summary: dict[str, Any]  # of run.json
    curve: list[dict[str, float]]  # a row for each evaluation


def read_run(folder: Path) -> Run:
    path = folder / "run.json"
    if not path.is_file():
        raise InputError(f"{folder}: it has no run.json. Give a folder that `train` made.")
    summary = read_json(path, run_folder.FORMAT_VERSION, SUMMARY_KEYS)
    return Run(summary, run_folder.read_curve(folder))


def read_json(path: Path, version: int, keys: Mapping[str, type | UnionType]) -> dict[str, Any]:
    """An object of at most this `format_version`, in which these keys have these types."""
    data = read_bytes(path, 4 * MEBIBYTE)
    try:
        content: dict[str, Any] = json.loads(data)
        is_newer = content["format_version"] > version
        is_whole = all(isinstance(content.get(key), kind) for key, kind in keys.items())
    except (ValueError, KeyError, TypeError, RecursionError):
        is_newer = is_whole = False
    if is_newer:
        raise InputError(f"{path}: a newer rl_robot wrote it. Upgrade rl_robot.")
    if not is_whole:
        raise InputError(f"{path}: it is damaged, or not rl_robot's. Restore or remove it.")
    return content
