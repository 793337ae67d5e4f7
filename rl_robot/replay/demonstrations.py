"""Demonstrations, and their folder: one versioned safetensors file each."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from rl_robot.config.loader import validate
from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.file_formats import DEMONSTRATION
from rl_robot.core.packing import Header, Message
from rl_robot.replay.experience import Episode
from rl_robot.tasks.registry import DEFAULT_TASK
from rl_robot.tasks.rewards import derive_rewards
from rl_robot.tasks.rig import Rig

PATTERN = "demonstration-*.safetensors"
ARRAYS = ("positions", "observations", "actions", "misses")


@dataclass(frozen=True)
class Demonstration:
    """One episode at the control rate. Arrays are float32."""

    positions: Array  # (steps + 1, joints), as the arm really moved (rad)
    observations: Array  # (steps + 1, observation size); without the ball, its entries are zero
    actions: Array  # (steps, action size), within [-1, 1]
    misses: Array  # (steps,): as the task's referee gives them
    source: str  # the recording's name, or how it was scripted
    has_ball: bool = True
    is_terminated: bool = False
    is_success: bool = False
    limit_violations: int = 0
    notes: tuple[str, ...] = ()  # what the import changed, and what exceeded the limits

    def __post_init__(self) -> None:
        steps = len(self.actions)
        rows = [each.shape[:-1] for each in (self.positions, self.observations, self.actions)]
        if not steps or [*rows, self.misses.shape] != [(steps + 1,)] * 2 + [(steps,)] * 2:
            raise ValueError("its arrays do not fit each other")
        finite = self.positions, self.observations, self.actions
        if not (all(np.isfinite(array).all() for array in finite) and (self.misses >= 0).all()):
            raise ValueError("its numbers are not all finite")

    def episode(self, rig: Rig) -> Episode:
        """With this rig's rewards, so that a change of reward needs no new import."""
        ending = self.is_terminated, self.is_success
        rewards = derive_rewards(rig, self.observations, self.actions, self.misses, *ending)
        return Episode(self.observations, self.actions, rewards, *ending, self.limit_violations)


class _Description(BaseModel):
    """A file's account of the fields of `Demonstration` that are not arrays."""

    source: str
    has_ball: bool
    is_terminated: bool
    is_success: bool
    limit_violations: int = Field(ge=0, lt=2**31)
    notes: tuple[str, ...]


class _Meaning(BaseModel):
    """The part of a file's `meaning` that is computed with, and not just compared."""

    rate: float = Field(alias="control rate", gt=0, allow_inf_nan=False)


def save_demonstrations(
    folder: Path, demonstrations: Iterable[Demonstration], rig: Rig
) -> list[Path]:
    """Add to a folder, after those that it holds. They must be for the same arm."""
    paths: list[Path] = []
    existing = sorted(folder.glob(PATTERN))
    if existing:
        _check_meaning(existing[0], read_demonstration(existing[0])[1], rig)
    names = (PATTERN.replace("*", f"{number:06}") for number in itertools.count(len(existing)))
    free = (folder / name for name in names if not (folder / name).exists())
    about = {"meaning": _meaning(rig), "task": rig.settings.model_dump(mode="json")}
    for demonstration, path in zip(demonstrations, free, strict=False):
        values = dict(vars(demonstration))
        arrays = {name: values.pop(name).astype(np.float32) for name in ARRAYS}
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}. Choose another folder.") from error
        DEMONSTRATION.write(path, Message(about | {"demonstration": values}, arrays))
        paths.append(path)
    return paths


def demonstration_files(path: Path) -> list[Path]:
    """Those of a folder, in order, or the one file that `path` names."""
    paths = sorted(path.glob(PATTERN)) if path.is_dir() else [path]
    if not paths:
        raise InputError(
            f"{path}: it holds no demonstrations. "
            "Make some with `rl-robot demos import` or `rl-robot demos generate`."
        )
    return paths


def read_demonstration(path: Path) -> tuple[Demonstration, Header]:
    """With the file's header, whose `task` holds the settings that it was made with."""

    def decode(content: Message) -> tuple[Demonstration, Header]:
        header, arrays = content
        values = dict(validate(_Description, header["demonstration"]))
        validate(_Meaning, header["meaning"])
        header["task"] = dict(header["task"])
        values |= {name: arrays[name].astype(np.float32) for name in ARRAYS}
        return Demonstration(**values), header

    return DEMONSTRATION.read(path, decode)


def load_demonstrations(path: Path, rig: Rig) -> Iterator[Demonstration]:
    """Refuses any whose observations and actions would mean something else on this rig."""
    for file in demonstration_files(path):
        demonstration, header = read_demonstration(file)
        _check_meaning(file, header, rig)
        sizes = demonstration.observations.shape[1], demonstration.actions.shape[1]
        if sizes != (rig.observation_size, rig.action_size):
            raise InputError(f"{file}: its observations or actions are not this task's.")
        yield demonstration


def _meaning(rig: Rig) -> dict[str, Any]:
    limits, driven = rig.record.limits, rig.action_map.driven
    values = {
        "control rate": rig.settings.control.rate,
        "home pose": rig.home,
        "arm": rig.action_map.coupling,
        "speed limit": limits.velocity[driven],
        "acceleration limit": limits.acceleration[driven],
    }
    return {name: np.round(value, 3).tolist() for name, value in values.items()}


def _check_meaning(path: Path, header: Header, rig: Rig) -> None:
    if (task := header["task"].get("task", DEFAULT_TASK)) != rig.settings.task:
        raise InputError(f"{path}: it is for {task}, not {rig.settings.task}. Give --task {task}.")
    for name, value in _meaning(rig).items():
        if header["meaning"].get(name) != value:
            raise InputError(
                f"{path}: it was made for another {name}. Use the config that it was made with, "
                "or import the recording again into a new folder."
            )
