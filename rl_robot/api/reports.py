"""Pages on runs and logs, and comparisons between them."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from rl_robot.api.arguments import MAX_EPISODES, Configs, Location, Result, as_paths, check_range
from rl_robot.config.assignments import Changes, as_assignments, assignments_for
from rl_robot.core.errors import InputError
from rl_robot.reports.variants import make_variants

MAX_SEEDS = 1000


def compare(
    out: Location,
    settings: Changes = (),
    *,
    config: Configs = (),
    task: str | None = None,
    methods: Sequence[str] = (),
    runs: Mapping[str, Changes] | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    reference: str | None = None,
    env: str | None = None,
    steps: int | None = None,
    seeds: int = 3,
    episodes: int = 100,
    report: Callable[[str], None] = lambda _: None,
) -> Result:
    """Train and test each variant with each seed in the folder `out`, or go on doing so.

    The variants are `methods` and the named `runs`, each with every combination of the values in
    `vary`. A run that fails is no error: see `failures`. `report` gets a line for each run.
    """
    check_range("seeds", seeds, Integral, 1, MAX_SEEDS)
    check_range("episodes", episodes, Integral, 1, MAX_EPISODES)
    shared = as_assignments(settings, task=task, steps=steps, env=env)
    methods = [methods] if isinstance(methods, str) else methods
    named = [(name, assignments_for(method=name)) for name in methods]
    named += [(name, as_assignments(changes)) for name, changes in (runs or {}).items()]
    variants = make_variants(as_paths(config), shared, named, vary or {}, reference)

    from rl_robot.reports.comparison import run_comparison

    return run_comparison(Path(out), variants, seeds, episodes, report)


def report(
    runs: Location | Sequence[Location],
    out: Location | None = None,
    *,
    episodes: int = 100,
    seed: int = 0,
) -> Result:
    """Write one HTML page on run folders, whose policies it tests, and on bags or their folders.

    The default for `out` is `report.html`, in the folder that was given if there is only one.
    """
    check_range("episodes", episodes, Integral, 1, MAX_EPISODES)
    check_range("seed", seed, Integral, 0, 2**63 - 1)
    folders = list(dict.fromkeys(as_paths(runs)))
    if not folders:
        raise InputError("runs: give at least one run folder or log.")

    from rl_robot.reports.log_report import write_reports

    default = (folders[0] if len(folders) == 1 and folders[0].is_dir() else Path()) / "report.html"
    return write_reports(folders, Path(default if out is None else out), episodes, seed)
