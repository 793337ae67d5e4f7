"""A comparison's folder: its plan, a run for each variant and seed, their tests, and the page."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rl_robot.config.loader import validate
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError, LearningError, blamed_on
from rl_robot.core.files import lock_folder, read_json, write_atomically
from rl_robot.core.trees import dotted
from rl_robot.problems.factory import make_problem
from rl_robot.reports.comparison_page import write_comparison_page
from rl_robot.reports.entry import PLAN_FILE, Entry, run_entry
from rl_robot.reports.page import check_replaceable
from rl_robot.reports.standings import standings
from rl_robot.reports.tables import Result
from rl_robot.reports.variants import Variant
from rl_robot.runtime.moved_inputs import lost_inputs
from rl_robot.runtime.rpc import location_of
from rl_robot.runtime.run_folder import has_learned_nothing
from rl_robot.runtime.trainer import make_method
from rl_robot.runtime.workers import map_on_workers

FORMAT_VERSION = 1
PAGE_FILE = "comparison.html"


def run_comparison(
    folder: Path,
    variants: Sequence[Variant],
    seeds: int,
    episodes: int,
    tell: Callable[[str], None],
) -> Result:
    # Seed by seed, so that a comparison that is stopped early has some of each variant.
    entries = [
        (variant, Entry.of(variant, index, folder, episodes))
        for index in range(seeds)
        for variant in variants
    ]
    for variant in variants:
        if any(each is variant and not entry.is_tested() for each, entry in entries):
            _check_method(variant)
    with _claimed(folder, variants, episodes):
        check_replaceable(folder / PAGE_FILE)
        errors = _run([entry for _, entry in entries if not entry.is_tested()], variants, tell)
        results: dict[str, list[Result]] = {variant.name: [] for variant in variants}
        failures = []
        for variant, entry in entries:
            if entry.is_tested():
                results[variant.name].append(entry.result())
            else:
                error = errors[entry.folder]
                failures.append({"variant": variant.name, "seed": entry.seed, "error": error})
        summary = standings(variants, results) | {"episodes": episodes, "failures": failures}
        write_comparison_page(folder / PAGE_FILE, summary)
    return summary | {"out": str(folder), "page": str(folder / PAGE_FILE)}


def _check_method(variant: Variant) -> None:
    """Some settings are refused only when the task and the method are made."""
    settings = variant.settings
    with blamed_on(variant.name):
        make_method(settings, make_problem(settings))


def _run(
    entries: Sequence[Entry], variants: Sequence[Variant], tell: Callable[[str], None]
) -> dict[Path, str]:
    """Returns why each run that has no test failed, by its folder."""
    if not entries:
        return {}
    tell(f"Runs to train: {len(entries)}.")
    errors: dict[Path, str] = {}
    for entry in entries:
        entry.tally_file.unlink(missing_ok=True)
    payloads = [entry.model_dump_json().encode() for entry in entries]
    try:
        replies = map_on_workers(location_of(run_entry), payloads, variants[0].settings.scale)
        for count, (index, error) in enumerate(replies, start=1):
            entry = entries[index]
            entry.tally_file.unlink(missing_ok=True)
            errors[entry.folder] = error.decode() or "its test was not stored in --out."
            ending = f"failed: {error.decode()}" if error else "done."
            tell(f"[{count}/{len(entries)}] {entry.name}, seed {entry.seed}: {ending}")
    except LearningError as error:  # the workers are gone
        return {entry.folder: str(error) for entry in entries} | errors
    return errors


@contextmanager
def _claimed(folder: Path, variants: Sequence[Variant], episodes: int) -> Iterator[None]:
    """Hold a folder that is new, has this plan, or has one of which nothing came."""
    path, plan = folder / PLAN_FILE, {each.name: _decisive(each.settings) for each in variants}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not path.exists() and any(each.name[0] != "." for each in folder.iterdir()):
            raise InputError(f"--out {folder}: it holds other files. Choose another folder.")
    except OSError as error:
        raise InputError(f"--out {folder}: {error.strerror}. Choose another folder.") from error
    with ExitStack() as held:
        if not lock_folder(folder, held):
            raise InputError(f"--out {folder}: another process is training in this folder.")
        difference = _difference(path, plan, episodes) if path.exists() else "no plan"
        if difference and not all(map(has_learned_nothing, folder.glob("*/seed-*/"))):
            raise InputError(
                f"--out {folder}: it was made with {difference}. "
                "Give the same command, or another folder."
            )
        if difference:
            content = {"format_version": FORMAT_VERSION, "episodes": episodes, "variants": plan}
            write_atomically(path, json.dumps(content, indent=2).encode())
        yield


def _decisive(settings: Settings) -> dict[str, Any]:
    """Where runs happen, and what steers a real arm, changes no result."""
    return settings.model_dump(mode="json", exclude={"scale", "recorder"})


def _difference(path: Path, plan: dict[str, Any], episodes: int) -> str | None:
    stored = read_json(path, FORMAT_VERSION, {"episodes": int, "variants": dict})
    if stored["episodes"] != episodes:
        return f"--episodes {stored['episodes']}"
    if stored["variants"].keys() != plan.keys():
        return f"the variants {', '.join(stored['variants'])}"
    for name, values in stored["variants"].items():
        # Through the schema, so that keys added by a later version are no difference.
        settings = validate(Settings, values, {(): str(path)})
        before, moved = dotted(_decisive(settings)), lost_inputs(settings)
        now = dotted(plan[name])
        for key in before | now:
            lost = moved.get(key)
            has_moved = lost and lost.name == Path(now.get(key) or "").name
            if before.get(key) != now.get(key) and not has_moved:
                return f"{key}={json.dumps(before.get(key))} for {name}"
    return None
