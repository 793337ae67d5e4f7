"""A run folder: what was asked, what happened, and the best policy. One process holds it."""

import functools
import itertools
import json
import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from rl_robot import __version__
from rl_robot.config.loader import load_settings
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.core.files import MEBIBYTE, lock_folder, read_bytes, read_json, write_atomically
from rl_robot.core.trees import dotted
from rl_robot.runtime.moved_inputs import lost_inputs, with_inputs_found
from rl_robot.tasks.registry import RELEASED_NAMES

FORMAT_VERSION = 1
CONFIG, SUMMARY, CURVE = "config.yaml", "run.json", "curve.jsonl"
EVENTS = "events.out.tfevents."  # and the time
SUMMARY_KEYS = {"method": str, "seed": int, "status": str, "steps": int, "seconds": int | float}
LIBRARIES = ("numpy", "numba", "torch", "pybullet", "gymnasium")
# What a resumed run may change, since it does not alter what has been learned. It may also
# lose keep-out boxes.
FREE_KEYS = (
    "training.steps",
    "training.patience",
    "training.attempts",
    "training.gif",
    "scale.",
    "robot.",
    "recorder.",
    "driver.unchecked_controller",
    "driver.speed_scaling",
    "rig.arm.link_",
    "rig.arm.min_link_radius",
)
VERDICTS = {
    "learned": "Learned the task",
    "finished": "Finished learning without the environment",
    "capped": "Reached its cap",
    "not learned": "Did not learn the task",
}

Summary = dict[str, Any]
Curve = list[dict[str, float]]


@dataclass(frozen=True)
class RunRequest:
    """A new run, or one that goes on."""

    files: Sequence[Path]
    assignments: Sequence[str]
    out: Path | None = None
    resume: Path | None = None

    def settings(self, base: Mapping[str, Any] | None = None) -> Settings:
        if self.resume is None:
            settings = load_settings(self.files, self.assignments, base)
        elif (self.resume / "attempts").is_dir() and base is None:
            raise InputError(f"{self.resume}: it learned on the robot. Resume it with robot:=real.")
        elif self.out is not None:
            raise InputError("resume: a run goes on in its own folder. Leave out `out`.")
        else:
            settings = _resumed_settings(self.resume, self.files, self.assignments)
            if base is None:  # on the robot, the policy file holds the arm
                _refuse_lost_arm(settings)
        settings.reward.extra_terms()  # refuses any that is not installed
        return settings

    def hold(self, settings: Settings) -> AbstractContextManager[Path]:
        """The run's folder, with its config written, which no other process can then use."""
        return _hold_old(self.resume, settings) if self.resume else _hold_new(self.out, settings)


@contextmanager
def _hold_new(path: Path | None, settings: Settings) -> Iterator[Path]:
    """A folder that is new, empty, or left by a failed start. The default is new, in `runs`."""
    name = f"{settings.method}-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
    defaults = (Path("runs", name + (f"-{n}" if n > 1 else "")) for n in itertools.count(1))
    for folder in defaults if path is None else [path]:
        with ExitStack() as held:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                is_free = lock_folder(folder, held) and _clear_failed_start(folder, settings)
            except OSError as error:
                raise InputError(f"{folder}: {error.strerror}. Choose another folder.") from error
            if is_free:
                _write_config(folder, settings)
                yield folder
                return
    raise InputError(f"{path}: this folder is in use or not empty. Choose another, or --resume it.")


def has_learned_nothing(folder: Path) -> bool:
    """Whether the folder holds no more than what a run writes before its first result."""
    return all(
        each.name in (CONFIG, SUMMARY) or each.name.startswith(EVENTS) or each.match(".*.partial")
        for each in folder.iterdir()
    )


def _clear_failed_start(folder: Path, settings: Settings) -> bool:
    """Whether the folder is free. A config.yaml or curves with no run.json may be the user's."""
    if not has_learned_nothing(folder):
        return False
    try:
        is_ours = read_summary(folder).get("status") in ("running", "stopped")
    except InputError:
        return False
    if not is_ours:
        others = (each for each in folder.iterdir() if not each.match(".*.partial"))
        text = _config_text(settings)
        return all(each.name == CONFIG and each.read_bytes() == text for each in others)
    for each in sorted(folder.iterdir()):  # run.json last, in case this is cut short too
        each.unlink()
    return True


@contextmanager
def _hold_old(folder: Path, settings: Settings) -> Iterator[Path]:
    with ExitStack() as held:
        if not lock_folder(folder, held):
            raise InputError(f"{folder}: another process is training in this folder.")
        _write_config(folder, settings)
        yield folder


def _resumed_settings(folder: Path, files: Sequence[Path], assignments: Sequence[str]) -> Settings:
    if not (folder / CONFIG).is_file():
        raise InputError(f"{folder}: no run began here, so there is nothing to resume.")
    read_summary(folder)  # refuses a newer run before its keys can be blamed
    before = load_settings([folder / CONFIG])
    settings = load_settings(files, assignments, before.model_dump(mode="json"))
    found = with_inputs_found(folder, before, settings)
    if found != before:
        settings = load_settings(files, assignments, found.model_dump(mode="json"))
    old = dotted(found.model_dump())
    for key, value in dotted(settings.model_dump()).items():
        has_no_new_box = key == "rig.keep_out" and all(box in old[key] for box in value)
        if value != old.get(key) and not (has_no_new_box or key.startswith(FREE_KEYS)):
            raise InputError(f"{key}: a resumed run keeps its settings. Leave it out.")
    return settings


def _refuse_lost_arm(settings: Settings) -> None:
    for key, path in lost_inputs(settings).items():
        if key != "demos":  # which a checkpoint may have made needless
            raise InputError(
                f"{key}: {path} is gone, and what the run began with was not found. "
                f"If it was moved, give its place as the setting {key}."
            )


def write_summary(folder: Path, settings: Settings, results: Summary) -> Summary:
    """Write `run.json`, and return its content."""
    about = {"format_version": FORMAT_VERSION, "method": settings.method, "seed": settings.seed}
    about["task"] = None if settings.env else settings.task
    summary = about | results | {"versions": _versions()}
    write_atomically(folder / SUMMARY, f"{json.dumps(summary, indent=2)}\n".encode())
    return summary


def read_summary(folder: Path) -> Summary:
    """Empty if the run was killed before it wrote one."""
    path = folder / SUMMARY
    summary = read_json(path, FORMAT_VERSION, SUMMARY_KEYS) if path.exists() else {}
    score = summary.get("evaluation")
    return (
        summary | {"evaluation": with_success_rate(score)} if isinstance(score, dict) else summary
    )


def with_success_rate(figures: dict[str, Any]) -> dict[str, Any]:
    """Up to version 0.2.0, figures had it only under its released name."""
    return {name: figures[old] for name, old in RELEASED_NAMES.items() if old in figures} | figures


def describe_ending(summary: Summary) -> str:
    verdict, score = VERDICTS[summary["status"]], describe_score(summary["evaluation"])
    return f"{verdict}. The best policy is in {summary['run']}. {score}{_aside(summary)}"


def describe_score(figures: Mapping[str, Any]) -> str:
    text = "Mean return {mean_return:.3f} ± {return_error:.3f} over {episodes} episodes."
    if "success_rate" in figures:
        text = (
            "Succeeded in {success_rate:.1%} of {episodes} simulated episodes. "
            "Mean return {mean_return:.3f}, {limit_violations} limit violations."
        )
    return text.format_map(figures) + _aside(figures)


def _aside(result: Mapping[str, Any]) -> str:
    return f" {result['caveat']}" if "caveat" in result else ""


def exit_status(summary: Summary) -> int:
    return int(summary["status"] == "not learned")


def write_curve(folder: Path, curve: Curve) -> None:
    write_atomically(folder / CURVE, "".join(f"{json.dumps(point)}\n" for point in curve).encode())


def read_curve(folder: Path) -> Curve:
    """The figures of each evaluation. Runs of version 0.1.0 have them only in their event files."""
    path = folder / CURVE
    if path.exists():
        return [
            _parse(path, line)
            for line in read_bytes(path, 64 * MEBIBYTE).splitlines()
            if line.strip()
        ]
    from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
    from tensorboard.util.tensor_util import make_ndarray

    points: dict[int, dict[str, float]] = {}
    for file in sorted(folder.glob(f"{EVENTS}*")):
        events = list(EventFileLoader(str(file.absolute())).Load())
        for event, value in ((each, value) for each in events for value in each.summary.value):
            phase, _, name = value.tag.partition("/")
            if phase == "evaluation":
                seconds = event.wall_time - events[0].wall_time
                point = points.setdefault(event.step, {"steps": event.step, "seconds": seconds})
                point.setdefault(name, float(make_ndarray(value.tensor)))
    return list(map(with_success_rate, points.values()))


def _parse(path: Path, text: bytes) -> dict[str, Any]:
    try:
        return with_success_rate({**json.loads(text)})
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: it is cut short or of another kind. Check the path.") from error


def _write_config(folder: Path, settings: Settings) -> None:
    write_atomically(folder / CONFIG, _config_text(settings))


def _config_text(settings: Settings) -> bytes:
    values = settings.model_dump(mode="json")
    return yaml.safe_dump(values, sort_keys=False, default_flow_style=None, width=100).encode()


@functools.cache
def _versions() -> dict[str, str]:
    versions = {"rl_robot": __version__, "python": platform.python_version()}
    installed = ((name, next(iter(metadata.distributions(name=name)), None)) for name in LIBRARIES)
    return versions | {name: found.version if found else "unknown" for name, found in installed}
