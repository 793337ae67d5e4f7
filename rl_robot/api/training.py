"""Learn a policy, and fit the rig that it is learned on."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import create_model

from rl_robot.api.arguments import Configs, Location, Result, as_paths
from rl_robot.config.assignments import Changes, as_assignments
from rl_robot.config.loader import Schema, validate
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.core.files import check_new_file, write_new_files
from rl_robot.methods.registry import find_method, method_names
from rl_robot.runtime.run_folder import RunRequest
from rl_robot.tasks.registry import find_task, task_names

if TYPE_CHECKING:
    from rl_robot.runtime.trainer import Progress

PLOT_SIGNATURE = "rl-robot identify, which may replace it"


def train(
    settings: Changes = (),
    *,
    config: Configs = (),
    task: str | None = None,
    method: str | None = None,
    env: str | None = None,
    demos: Location | None = None,
    steps: int | None = None,
    seed: int | None = None,
    out: Location | None = None,
    resume: Location | None = None,
    report: Callable[["Progress"], None] = lambda _: None,
) -> Result:
    """Learn a task. Returns the content of `run.json`, the folder as `run`, and any `caveat`.

    A run that does not learn is no error: see its `status`. `report` gets each piece of progress.
    `resume` goes on in the folder of an earlier run, in place of `out`.
    """
    given = as_assignments(
        settings, task=task, env=env, method=method, demos=demos, steps=steps, seed=seed
    )
    folders = (None if each is None else Path(each) for each in (out, resume))
    request = RunRequest(as_paths(config), given, *folders)
    chosen = request.settings()

    from rl_robot.reports.task_report import caveat
    from rl_robot.runtime.run import train_here

    return train_here(request, chosen, report) | ({} if chosen.env else caveat(chosen))


def identify(
    logs: Location,
    out: Location,
    settings: Changes = (),
    *,
    config: Configs = (),
    task: str | None = None,
) -> Result:
    """Fit the rig to logged attempts. Writes the new config `out`, and a plot beside it."""
    fitted, files, assignments = Path(out), as_paths(config), as_assignments(settings, task=task)
    if fitted.suffix == ".png" or not fitted.name:
        raise InputError(f"--out {fitted}: name a YAML file. The plot goes beside it.")
    plot = fitted.with_suffix(".png")
    check_new_file(fitted, "--out")
    check_new_file(plot, "--out", PLOT_SIGNATURE.encode())  # kill -9 may leave one by itself

    from rl_robot.adaptation import identification
    from rl_robot.adaptation.fit_file import config_text
    from rl_robot.adaptation.fit_plot import plot_fit
    from rl_robot.adaptation.former_physics import given_keys
    from rl_robot.adaptation.logs import read_logs
    from rl_robot.recordings.sources import rig_of

    attempts, logged, skipped = read_logs(Path(logs), files, assignments)
    rig = rig_of(logged)
    found = identification.identify(attempts, logged, rig, given_keys(files, assignments))
    picture = plot_fit(found, PLOT_SIGNATURE)
    write_new_files({plot: picture, fitted: config_text(found).encode()})
    return {
        "config": str(fitted),
        "plot": str(plot),
        **dict.fromkeys(("attempts", f"{rig.task.words.attempt}s"), len(found.attempts)),
        "values": [each.as_json() for each in found.estimates],
        "skipped": skipped + found.skipped,
        "notes": found.notes,
    }


def list_methods() -> list[Result]:
    """The `name` and `summary` of each learning method, other packages' included."""
    return [{"name": name, "summary": find_method(name).summary} for name in method_names()]


def list_tasks() -> list[Result]:
    """The `name` and `summary` of each arm task, other packages' included."""

    def summary(name: str) -> str:
        try:
            return str(find_task(name).__doc__ or "").strip().partition("\n")[0]
        except InputError as error:  # one broken package must not hide the rest
            return f"BROKEN: {error}"

    return [{"name": name, "summary": summary(name)} for name in task_names()]


def plugin_settings(schema: type[Schema], settings: Settings) -> Schema:
    """For another package's method: its keys below `plugin`, checked against its own schema."""
    holder: Any = create_model("Holder", plugin=(schema, ...))  # so that errors give whole keys
    checked: Schema = validate(holder, {"plugin": settings.plugin}).plugin
    return checked
