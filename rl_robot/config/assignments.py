"""Changes of settings as `KEY=VALUE` texts, so that every interface means what `--set` does."""

import json
from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import Any

from rl_robot.core.errors import InputError
from rl_robot.core.trees import dotted
from rl_robot.tasks.registry import TASK_OF_ENV

Changes = Mapping[str, Any] | Sequence[str]

# The options of commands, and the parameters of nodes, that stand for a setting.
SHORT_OPTIONS = {name: name for name in ("task", "method", "seed", "demos", "env")}
SHORT_OPTIONS["steps"] = "training.steps"


def as_assignments(settings: Changes, **options: object) -> list[str]:
    """The short `options` come last, and so win."""
    if isinstance(settings, Mapping):
        settings = [as_assignment(key, value) for key, value in dotted(settings).items()]
    return [*([settings] if isinstance(settings, str) else settings), *assignments_for(**options)]


def as_assignment(key: str, value: object) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, PathLike):
            return fspath(item)
        if hasattr(item, "tolist"):  # NumPy's arrays and numbers
            return item.tolist()
        raise InputError(f"{key}: give numbers, text or lists, not a {type(item).__name__}.")

    return f"{key}={json.dumps(value, ensure_ascii=False, default=plain)}"


def assignments_for(**options: object) -> list[str]:
    """For short options. A command leaves one out as None, and a launch file as empty text."""
    given = {name: value for name, value in options.items() if value not in (None, "")}
    if "task" in given and "env" in given and given["env"] not in TASK_OF_ENV:
        raise InputError(
            "task {task} does not go with env {env}; give one of them.".format(**given)
        )
    if "demos" in given:  # a path is not YAML
        given["demos"] = json.dumps(str(given["demos"]), ensure_ascii=False)
    return [f"{SHORT_OPTIONS[name]}={value}" for name, value in given.items()]
