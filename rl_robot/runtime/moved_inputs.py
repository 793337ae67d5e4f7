"""Finding a run's URDF, limits file and demonstrations after they were moved along with it."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

import numpy as np

from rl_robot.config.loader import PATHS, changed
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.core.trees import leaves


def _input_paths(settings: Settings) -> dict[str, str]:
    """The files and folders that the settings name, by dotted key."""
    values = leaves(settings.model_dump())
    return {".".join(key): value for key, value in values if key in PATHS and value}


def lost_inputs(settings: Settings) -> dict[str, Path]:
    """Those that lead nowhere. A `package://` address holds wherever its package is."""
    named = () if settings.env else _input_paths(settings).items()  # a Gymnasium task reads none
    paths = {key: Path(value.removeprefix("file://")) for key, value in named}
    return {key: path for key, path in paths.items() if path.is_absolute() and not _is_there(path)}


def with_inputs_found(run: Path, before: Settings, given: Settings) -> Settings:
    """`before`, with each lost path where `given` names it, or else where it lies near the run.

    It stays as it is unless the files give the arm that the run's policy was made for.
    """
    old, new = _input_paths(before), _input_paths(given)
    places = {
        key: list(_places(path, run)) if new.get(key, old[key]) == old[key] else [new[key]]
        for key, path in lost_inputs(before).items()
    }
    found = {key: each for key, each in places.items() if each}
    for choice in itertools.product(*found.values()) if found else ():
        settings = changed(before, dict(zip(found, choice, strict=True)))
        if found.keys() == {"demos"} or _has_same_arm(run, settings):
            return settings
    return before


def _places(path: Path, run: Path) -> Iterator[str]:
    """What moved is some folder above the run, and below that the end of `path` still holds."""
    run = run.resolve()
    for folder in (run, *run.parents):
        ends = (folder.joinpath(*path.parts[first:]) for first in range(1, len(path.parts)))
        yield from map(str, filter(_is_there, ends))


def _is_there(path: Path) -> bool:
    """`Path.exists` would raise in another user's home."""
    return os.access(path, os.F_OK)


def _has_same_arm(run: Path, settings: Settings) -> bool:
    from rl_robot.policies.policy_file import FILE_NAME, read_policy  # these import Numba
    from rl_robot.robots.arm_reader import check_arm
    from rl_robot.robots.joint_limits import absorb_limits_file, joint_limits
    from rl_robot.robots.same_arm import has_same_frames
    from rl_robot.robots.urdf import read_chain

    arm = settings.rig.arm
    try:
        chain = read_chain(*arm.chain_keys)
        check_arm(arm, len(chain.joints))
        limits = joint_limits(absorb_limits_file(arm, chain), chain)
    except InputError:  # these files only share their names with the run's
        return False
    if not (run / FILE_NAME).exists():
        return True
    trained = read_policy(run).rig
    return has_same_frames(chain, trained.chain, arm.home) and all(
        map(np.array_equal, astuple(limits), astuple(trained.limits))
    )
