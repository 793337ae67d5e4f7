"""Finding the bags and tables below a path, and what their readers share."""

import functools
import json
from pathlib import Path

from rl_robot.config.loader import validate
from rl_robot.core.errors import InputError
from rl_robot.deploy.attempt_log import bag_file
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.settings import TaskSettings

BAG_SUFFIXES, TABLE_SUFFIXES = (".mcap", ".db3"), (".csv", ".tsv")
METADATA = "metadata.yaml"  # which a writer adds as it closes a bag


def is_bag(path: Path) -> bool:
    storage = bag_storage(path)
    return (storage / METADATA).is_file() or (storage.suffix in BAG_SUFFIXES and storage.is_file())


def bag_storage(path: Path) -> Path:
    """What a reader opens: `path`, or the journal in it if its node was killed."""
    return bag_file(path) if bag_file(path).is_file() and not (path / METADATA).is_file() else path


def find_bags(path: Path) -> list[Path]:
    """`path` if it is a bag, or else the bags directly in it, if any."""
    try:
        if is_bag(path) or not path.is_dir():
            return [path] * is_bag(path)
        return [each for each in path.iterdir() if not each.name.startswith(".") and is_bag(each)]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from error


def find_recordings(path: Path) -> list[Path]:
    """`path` if it is a bag or a file, or else the bags and tables directly in it, by name."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if is_bag(path) or not path.is_dir():
        return [path]
    found = [
        each
        for each in sorted(path.iterdir())
        if not each.name.startswith(".") and (is_bag(each) or each.suffix.lower() in TABLE_SUFFIXES)
    ]
    if not found:
        raise InputError(f"{path}: it holds no bags and no .csv or .tsv tables. Check the path.")
    return found


def rig_of(settings: TaskSettings) -> Rig:
    """Built once for all the recordings that share it."""
    return build_rig(settings.model_dump_json(include={*TaskSettings.model_fields}))


@functools.lru_cache(maxsize=16)
def build_rig(task: str) -> Rig:
    """From its settings as JSON."""
    return Rig(validate(TaskSettings, json.loads(task)), will_move=False)
