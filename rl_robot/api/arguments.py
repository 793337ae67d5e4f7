"""The arguments that the functions share."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from rl_robot.config.assignments import Changes, as_assignments
from rl_robot.config.loader import load_settings
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError

Location = str | PathLike[str]
Configs = Location | Sequence[Location]
Result = dict[str, Any]
MAX_EPISODES = 1_000_000


def as_paths(config: Configs) -> list[Path]:
    return [Path(config)] if isinstance(config, str | PathLike) else list(map(Path, config))


def check_range(name: str, value: float, kind: type, low: int, high: int) -> None:
    if not (isinstance(value, kind) and low <= value <= high):
        whole = "whole " * (kind is Integral)
        raise InputError(f"{name}: give a {whole}number from {low} to {high}.")


def chosen_settings(
    settings: Changes, config: Configs, base: Mapping[str, Any] | None = None, **options: object
) -> Settings:
    """For a command that pays rewards."""
    chosen = load_settings(as_paths(config), as_assignments(settings, **options), base)
    chosen.reward.extra_terms()  # refuses any that is not installed
    return chosen
