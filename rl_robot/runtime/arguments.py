"""The arguments that the API's functions share."""

import json
from collections.abc import Mapping, Sequence
from numbers import Integral
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rl_robot.core.config import assignments_for, leaves, load_settings
from rl_robot.core.errors import InputError
from rl_robot.core.settings import Settings

if TYPE_CHECKING:
    from rl_robot.policies.interface import Policy
    from rl_robot.tasks.problem import Problem

Location = str | PathLike[str]
Changes = Mapping[str, Any] | Sequence[str]
Configs = Location | Sequence[Location]


def as_paths(config: Configs) -> list[Path]:
    return [Path(config)] if isinstance(config, str | PathLike) else list(map(Path, config))


def as_assignments(settings: Changes) -> list[str]:
    """Through `KEY=VALUE` texts, so that a dict means exactly what `--set` does."""
    if not isinstance(settings, Mapping):
        return [settings] if isinstance(settings, str) else list(settings)
    return [as_assignment(".".join(key), value) for key, value in leaves((), settings)]


def as_assignment(key: str, value: object) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, PathLike):
            return fspath(item)
        if hasattr(item, "tolist"):  # NumPy's arrays and numbers
            return item.tolist()
        raise InputError(f"{key}: give numbers, text or lists, not a {type(item).__name__}.")

    return f"{key}={json.dumps(value, ensure_ascii=False, default=plain)}"


def check_range(name: str, value: float, kind: type, low: int, high: int) -> None:
    if not (isinstance(value, kind) and low <= value <= high):
        whole = "whole " * (kind is Integral)
        raise InputError(f"{name}: give a {whole}number from {low} to {high}.")


def check_rewards(settings: Settings) -> None:
    if not any(settings.reward.extra.values()):
        return
    if settings.env:
        raise InputError("reward.extra does not go with env: its terms judge ball-in-cup.")
    from rl_robot.tasks.rewards import weighted_terms

    weighted_terms(settings)


def policy_on_task(
    path: Location, settings: Changes, config: Configs, seed: int | None
) -> tuple["Policy", "Problem", int]:
    """A stored policy, its task as the settings change it, and the seed."""
    from rl_robot.policies.compatibility import problem_for_policy
    from rl_robot.policies.policy_file import read_policy

    stored = read_policy(Path(path))
    assignments = as_assignments(settings) + assignments_for(seed=seed)
    chosen = load_settings(as_paths(config), assignments, stored.settings)
    check_rewards(chosen)
    return stored.policy, problem_for_policy(stored, chosen), chosen.seed
