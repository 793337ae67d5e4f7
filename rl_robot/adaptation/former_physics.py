"""A log of an earlier version, or of its policy, holds that version's simpler physics."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from rl_robot.config.loader import read_config
from rl_robot.tasks.rig import Rig


def given_keys(files: Sequence[Path], assignments: Sequence[str]) -> set[str]:
    in_files = {".".join(key) for path in files for key, _ in read_config(path).settings}
    return in_files | {each.partition("=")[0].strip() for each in assignments}


def todays_physics(rig: Rig, given: Collection[str]) -> dict[str, Any]:
    """By dotted key, the defaults for all that nobody measured. The user chose the `given` keys."""
    settings, former = rig.settings.rig, rig.task.schema.former_rig
    keys = {key for key in former if f"rig.{key}" not in given}
    unchanged = {key for key in keys if getattr(settings, key) == former[key]}
    assumed = keys - rig.task.fitted.keys()  # that version may have fitted the others
    if not (assumed and assumed <= unchanged):
        return {}
    return {f"rig.{key}": type(settings).model_fields[key].default for key in sorted(unchanged)}
