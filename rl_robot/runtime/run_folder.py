"""A run folder: what was asked, what happened, and the best policy."""

import itertools
import json
import platform
from datetime import datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from rl_robot import __version__
from rl_robot.core.errors import InputError
from rl_robot.core.files import write_atomically
from rl_robot.core.settings import Settings

FORMAT_VERSION = 1
LIBRARIES = ("numpy", "numba", "torch", "pybullet", "gymnasium")


def create_run_folder(path: Path | None, settings: Settings) -> Path:
    """Claim an empty or new folder by writing its config. The default is a new one in `runs`."""
    if path is not None:
        if not _claim(path, settings):
            raise InputError(f"{path}: this folder is in use or not empty. Choose another.")
        return path
    name = f"{settings.method}-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
    paths = (Path("runs", name + (f"-{n}" if n > 1 else "")) for n in itertools.count(1))
    return next(path for path in paths if _claim(path, settings))


def write_summary(folder: Path, settings: Settings, results: dict[str, Any]) -> dict[str, Any]:
    """Write `run.json`, and return its content."""
    versions = {"rl_robot": __version__, "python": platform.python_version()}
    installed = ((name, next(iter(metadata.distributions(name=name)), None)) for name in LIBRARIES)
    versions |= {name: found.version if found else "unknown" for name, found in installed}
    summary = {
        "format_version": FORMAT_VERSION,
        "method": settings.method,
        "seed": settings.seed,
        **results,
        "versions": versions,
    }
    write_atomically(folder / "run.json", f"{json.dumps(summary, indent=2)}\n".encode())
    return summary


def _claim(path: Path, settings: Settings) -> bool:
    try:
        path.mkdir(parents=True, exist_ok=True)
        if any(path.iterdir()):
            return False
        with (path / "config.yaml").open("x", encoding="utf-8") as file:  # one of two racers wins
            values = settings.model_dump(mode="json")
            yaml.safe_dump(values, file, sort_keys=False, default_flow_style=None, width=100)
    except FileExistsError:
        return False
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Choose another folder.") from error
    return True
