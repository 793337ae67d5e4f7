"""Load, score, watch and export a policy."""

import importlib.util
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

from rl_robot.api.arguments import (
    MAX_EPISODES,
    Configs,
    Location,
    Result,
    as_paths,
    check_range,
    chosen_settings,
)
from rl_robot.config.assignments import Changes, as_assignments
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.core.files import check_new_file, write_new_files

if TYPE_CHECKING:
    from rl_robot.policies.interface import Policy
    from rl_robot.policies.policy_file import StoredPolicy
    from rl_robot.problems.problem import Problem

VIDEO_SUFFIXES = ".gif", ".mp4"


def load_policy(policy: Location) -> "StoredPolicy":
    """From a run folder or a policy file: the `policy`, its `problem` and that one's `settings`."""
    from rl_robot.policies.policy_file import read_policy

    return read_policy(Path(policy))


def evaluate(
    policy: Location,
    settings: Changes = (),
    *,
    config: Configs = (),
    task: str | None = None,
    episodes: int = 100,
    seed: int | None = None,
) -> Result:
    """Score a policy on fresh episodes of its task, as `settings` and `config` change it."""
    check_range("episodes", episodes, Integral, 1, MAX_EPISODES)

    from rl_robot.runtime import evaluator

    loaded, problem, chosen, aside = _on_task(policy, settings, config, task=task, seed=seed)
    score = evaluator.evaluate(loaded, problem, episodes, chosen.seed, chosen.scale.workers)
    return score.figures(problem) | aside


def play(
    policy: Location,
    settings: Changes = (),
    *,
    config: Configs = (),
    task: str | None = None,
    video: Location | None = None,
    episodes: int = 1,
    seed: int | None = None,
) -> Result:
    """Show the first episodes of `evaluate` in a window, or write them to a new file `video`.

    In place of a policy it replays a bag, or the newest attempt in a folder of bags.
    """
    check_range("episodes", episodes, Integral, 1, 100)
    path = None if video is None else Path(video)
    if path:
        if path.suffix.lower() not in VIDEO_SUFFIXES:
            raise InputError(f"--video {path}: end the name in {' or '.join(VIDEO_SUFFIXES)}.")
        check_new_file(path, "--video")

    from rl_robot.policies.policy_file import FILE_NAME
    from rl_robot.recordings.sources import find_bags
    from rl_robot.reports import playback

    if not Path(policy, FILE_NAME).exists() and (bags := find_bags(Path(policy))):
        if episodes != 1 or seed is not None:
            raise InputError(f"{policy}: a bag is shown as it was. Leave out episodes and seed.")

        from rl_robot.reports.bag_playback import play_bag

        return play_bag(bags, as_paths(config), as_assignments(settings, task=task), path)

    loaded, problem, chosen, aside = _on_task(policy, settings, config, task=task, seed=seed)
    return playback.play(loaded, problem, episodes, chosen.seed, path) | aside


def export(policy: Location, onnx: Location) -> Result:
    """Write a policy to a new ONNX file."""
    path = Path(onnx)
    if not importlib.util.find_spec("onnx"):
        raise InputError("export needs the onnx package. Run: pip install onnx")
    check_new_file(path, "--onnx")

    from rl_robot.policies.onnx_export import export_onnx

    write_new_files({path: export_onnx(load_policy(policy))})
    return {"onnx": str(path)}


def _on_task(
    path: Location, settings: Changes, config: Configs, **options: object
) -> tuple["Policy", "Problem", Settings, Result]:
    """A stored policy, its task as the settings change it, and any caveat on its figures."""
    from rl_robot.policies.compatibility import problem_for_policy
    from rl_robot.reports.task_report import caveat

    stored = load_policy(path)
    chosen = chosen_settings(settings, config, stored.settings, **options)
    problem = problem_for_policy(stored, chosen)
    aside = caveat(stored.rig.settings, chosen) if problem.rig else {}
    return stored.policy, problem, chosen, aside
