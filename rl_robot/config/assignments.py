"""Changes of settings as `KEY=VALUE` texts, so that every interface means what `--set` does."""

import json
from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import Any

from rl_robot.core.errors import InputError
from rl_robot.core.trees import dotted

Changes = Mapping[str, Any] | Sequence[str]


def as_assignments(settings: Changes) -> list[str]:
    if not isinstance(settings, Mapping):
        return [settings] if isinstance(settings, str) else list(settings)
    return [as_assignment(key, value) for key, value in dotted(settings).items()]


def as_assignment(key: str, value: object) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, PathLike):
            return fspath(item)
        if hasattr(item, "tolist"):  # NumPy's arrays and numbers
            return item.tolist()
        raise InputError(f"{key}: give numbers, text or lists, not a {type(item).__name__}.")

    return f"{key}={json.dumps(value, ensure_ascii=False, default=plain)}"


def assignments_for(
    method: object = None,
    seed: object = None,
    steps: object = None,
    demos: object = None,
    env: object = None,
) -> list[str]:
    """Those that the short options of commands and nodes stand for."""
    options = {"method": method, "seed": seed, "training.steps": steps, "env": env}
    options["demos"] = demos and json.dumps(str(demos), ensure_ascii=False)  # a path is not YAML
    return [f"{key}={value}" for key, value in options.items() if value not in (None, "")]
