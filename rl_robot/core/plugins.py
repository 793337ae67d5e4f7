"""What other packages add through the entry point groups `rl_robot.<kind>`."""

import functools
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from rl_robot.core.errors import InputError

Kind = Literal["tasks", "arm_tasks", "rewards", "arms", "methods"]


def plugin_names(kind: Kind) -> list[str]:
    return sorted(_installed(kind))


def load_plugin(kind: Kind, name: str) -> Any:
    """None if there is none of that name. No other is imported."""
    entry = _installed(kind).get(name)
    try:
        return entry and entry.load()
    except Exception as error:  # importing another's code can raise anything
        raise InputError(f"{name}: the package that adds it fails to load: {error}") from error


@functools.cache
def _installed(kind: Kind) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=f"rl_robot.{kind}")}
