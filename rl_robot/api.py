"""What the command line does, as functions. Each returns what its command prints with `--json`.

`settings` is `--set`: a nested or dotted dict, or a list of `KEY=VALUE` texts. It wins over the
files in `config`. Bad input raises `InputError`. Each function imports what it needs only after
it has checked its input, so that errors come at once.
"""

import importlib.util
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from os import fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import create_model

from rl_robot.core.config import Schema, assignments_for, load_settings, validate
from rl_robot.core.errors import InputError
from rl_robot.core.files import check_new_file, write_atomically
from rl_robot.core.methods import find_method, method_names
from rl_robot.core.settings import Settings
from rl_robot.recordings.table_options import UNITS, TableOptions
from rl_robot.runtime.arguments import (
    Changes,
    Configs,
    Location,
    as_assignments,
    as_paths,
    check_range,
    check_rewards,
    policy_on_task,
)
from rl_robot.runtime.run_folder import RunRequest

if TYPE_CHECKING:
    from rl_robot.policies.policy_file import StoredPolicy
    from rl_robot.runtime.trainer import Progress

Result = dict[str, Any]

MAX_EPISODES = 1_000_000
MAX_DEMOS = 100_000
MAX_TABLE_RATE = 100_000  # Hz


def train(
    settings: Changes = (),
    *,
    config: Configs = (),
    method: str | None = None,
    env: str | None = None,
    demos: Location | None = None,
    steps: int | None = None,
    seed: int | None = None,
    out: Location | None = None,
    resume: Location | None = None,
    report: Callable[["Progress"], None] = lambda _: None,
) -> Result:
    """Learn a task. Returns the content of `run.json`, and the folder as `run`.

    A run that does not learn is no error: see its `status`. `report` gets each piece of progress.
    `resume` goes on in the folder of an earlier run, in place of `out`.
    """
    options = assignments_for(method, seed, steps, demos, env)
    files, assignments = as_paths(config), as_assignments(settings) + options
    request = RunRequest(
        files, assignments, *(None if each is None else Path(each) for each in (out, resume))
    )
    chosen = request.settings()
    check_rewards(chosen)

    from rl_robot.replay.buffer import make_replay
    from rl_robot.runtime.actors import open_actors
    from rl_robot.runtime.run import run_training
    from rl_robot.runtime.trainer import Trainer
    from rl_robot.tasks.problem import make_problem

    problem, replay = make_problem(chosen), make_replay(chosen)
    with open_actors(chosen, problem, replay) as actors:
        trainer = Trainer(chosen, problem, actors, replay)
        # The folder comes last, so that bad input leaves nothing behind.
        with request.hold(chosen) as folder:
            return run_training(trainer, folder, report)


def load_policy(policy: Location) -> "StoredPolicy":
    """From a run folder or a policy file: the `policy`, its `problem` and that one's `settings`."""
    from rl_robot.policies.policy_file import read_policy

    return read_policy(Path(policy))


def evaluate(
    policy: Location,
    settings: Changes = (),
    *,
    config: Configs = (),
    episodes: int = 100,
    seed: int | None = None,
) -> Result:
    """Score a policy on fresh episodes of its task, as `settings` and `config` change it."""
    check_range("episodes", episodes, Integral, 1, MAX_EPISODES)

    from rl_robot.runtime import evaluation

    loaded, problem, seed = policy_on_task(policy, settings, config, seed)
    return evaluation.evaluate(loaded, problem, episodes, seed).figures(problem)


def export(policy: Location, onnx: Location) -> Result:
    """Write a policy to a new ONNX file."""
    path = Path(onnx)
    if not importlib.util.find_spec("onnx"):
        raise InputError("export needs the onnx package. Run: pip install onnx")
    check_new_file(path, "--onnx")

    from rl_robot.policies.onnx_export import export_onnx

    write_atomically(path, export_onnx(load_policy(policy)))
    return {"onnx": str(path)}


def identify(
    logs: Location, out: Location, settings: Changes = (), *, config: Configs = ()
) -> Result:
    """Fit the rig to logged attempts. Writes the new config `out`, and a plot beside it."""
    fitted, files, assignments = Path(out), as_paths(config), as_assignments(settings)
    if fitted.suffix == ".png" or not fitted.name:
        raise InputError(f"--out {fitted}: name a YAML file. The plot goes beside it.")
    plot = fitted.with_suffix(".png")
    for path in (fitted, plot):
        check_new_file(path, "--out")
    load_settings(files, assignments)  # or each bag would be blamed for their errors

    from rl_robot.adaptation import identification
    from rl_robot.adaptation.fit_file import config_text
    from rl_robot.adaptation.fit_plot import plot_fit
    from rl_robot.adaptation.logs import read_logs
    from rl_robot.recordings.sources import rig_of

    logged = read_logs(Path(logs), files, assignments)
    rig = rig_of(logged.settings)
    found = identification.identify(logged.swings, logged.settings, rig)
    picture = plot_fit(found, rig, rig_of(found.settings))
    write_atomically(fitted, config_text(found).encode())
    write_atomically(plot, picture)
    return {
        "config": str(fitted),
        "plot": str(plot),
        "swings": len(found.swings),
        "values": [each.as_json() for each in found.estimates],
        "skipped": logged.skipped + found.skipped,
    }


def generate_demos(
    out: Location,
    settings: Changes = (),
    *,
    config: Configs = (),
    episodes: int = 50,
    failures: float = 0.0,
    seed: int | None = None,
) -> Result:
    """Add scripted demonstrations to a folder. `failures` is the share that miss."""
    check_range("episodes", episodes, Integral, 1, MAX_DEMOS)
    check_range("failures", failures, Real, 0, 1)
    chosen = load_settings(as_paths(config), as_assignments(settings) + assignments_for(seed=seed))
    check_rewards(chosen)

    from rl_robot.methods.guided.scripted import generate_demonstrations
    from rl_robot.replay.demonstrations import read_demonstration, save_demonstrations
    from rl_robot.robots.rig import Rig

    rig = Rig(chosen.task)
    made = generate_demonstrations(rig, episodes, failures, chosen.seed)
    paths = save_demonstrations(Path(out), made, rig)
    catches = sum(read_demonstration(path)[0].is_success for path in paths)
    return {"out": fspath(out), "episodes": len(paths), "catches": catches}


def import_demos(
    path: Location, out: Location, settings: Changes = (), *, config: Configs = (), **table: Any
) -> Result:
    """Add what bags and tables show to a folder. `table` takes the fields of `TableOptions`."""
    from rl_robot.recordings.importing import import_recordings
    from rl_robot.recordings.overview import summarise

    options = _table_options(table)
    found = import_recordings(
        Path(path), Path(out), as_paths(config), as_assignments(settings), options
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


def list_methods() -> list[Result]:
    """The `name` and `summary` of each learning method, other packages' included."""
    return [{"name": name, "summary": find_method(name).summary} for name in method_names()]


def plugin_settings(schema: type[Schema], settings: Settings) -> Schema:
    """For another package's method: its keys below `plugin`, checked against its own schema."""
    holder: Any = create_model("Holder", plugin=(schema, ...))  # so that errors give whole keys
    checked: Schema = validate(holder, {"plugin": settings.plugin}).plugin
    return checked


def _table_options(values: Mapping[str, Any]) -> TableOptions:
    """The checks that the command's parser makes."""
    options = TableOptions(**values)
    if options.rate is not None:
        check_range("rate", options.rate, Real, 1, MAX_TABLE_RATE)
    for quantity, units in UNITS.items():
        if getattr(options, f"{quantity}_unit") not in (None, *units):
            raise InputError(f"{quantity}_unit: choose from {', '.join(units)}.")
    return replace(options, ball_table=Path(options.ball_table)) if options.ball_table else options
