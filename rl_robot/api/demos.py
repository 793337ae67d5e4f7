"""Make, import and list demonstrations."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from os import fspath
from pathlib import Path
from typing import Any

from rl_robot.api.arguments import Configs, Location, Result, as_paths, check_range, chosen_settings
from rl_robot.config.assignments import Changes, as_assignments
from rl_robot.core.errors import InputError
from rl_robot.recordings.table_options import UNITS, TableOptions
from rl_robot.tasks.registry import with_released_names

MAX_DEMOS = 100_000
MAX_TABLE_RATE = 100_000  # Hz


def generate_demos(
    out: Location,
    settings: Changes = (),
    *,
    config: Configs = (),
    task: str | None = None,
    episodes: int = 50,
    failures: float = 0.0,
    seed: int | None = None,
) -> Result:
    """Add scripted demonstrations to a folder. `failures` is the share that fail."""
    check_range("episodes", episodes, Integral, 1, MAX_DEMOS)
    check_range("failures", failures, Real, 0, 1)
    chosen = chosen_settings(settings, config, task=task, seed=seed)

    from rl_robot.methods.guided.scripted import generate_demonstrations
    from rl_robot.replay.demonstrations import read_demonstration, save_demonstrations
    from rl_robot.tasks.rig import Rig

    rig = Rig(chosen.task_settings)
    made = generate_demonstrations(rig, episodes, failures, chosen.seed)
    paths = save_demonstrations(Path(out), made, rig)
    successes = sum(read_demonstration(path)[0].is_success for path in paths)
    result = {"out": fspath(out), "episodes": len(paths), "successes": successes}
    return with_released_names(chosen.task, result)


def import_demos(
    path: Location,
    out: Location,
    settings: Changes = (),
    *,
    config: Configs = (),
    task: str | None = None,
    **table: Any,
) -> Result:
    """Add what bags and tables show to a folder. `table` takes the fields of `TableOptions`."""
    options = _table_options(table)

    from rl_robot.recordings.importing import import_recordings
    from rl_robot.recordings.overview import summarise

    found = import_recordings(
        Path(path), Path(out), as_paths(config), as_assignments(settings, task=task), options
    )
    return {"imported": [summarise(each) for each in found.written], "skipped": found.skipped}


def list_demos(folder: Location, *, plot: Location | None = None) -> list[Result]:
    """A summary of each demonstration. `plot` is a .png, .svg or .pdf file to draw them in."""
    from rl_robot.recordings import overview
    from rl_robot.replay.demonstrations import demonstration_files

    paths = demonstration_files(Path(folder))
    summaries = [overview.summarise(path) for path in paths]
    if plot:
        overview.plot(paths, Path(plot))
    return summaries


def _table_options(values: Mapping[str, Any]) -> TableOptions:
    options = TableOptions(**values)
    if options.rate is not None:
        check_range("rate", options.rate, Real, 1, MAX_TABLE_RATE)
    for quantity, units in UNITS.items():
        if getattr(options, f"{quantity}_unit") not in (None, *units):
            raise InputError(f"{quantity}_unit: choose from {', '.join(units)}.")
    return replace(options, ball_table=Path(options.ball_table)) if options.ball_table else options
