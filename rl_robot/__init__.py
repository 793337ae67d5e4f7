"""Teach a robot arm a skill. Each public name is imported on its first use."""

import ast
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium

from rl_robot.tasks.registry import TASKS

if TYPE_CHECKING:  # the one list of public names, which type checkers and `_PUBLIC` both read
    from rl_robot.api.demos import generate_demos, import_demos, list_demos
    from rl_robot.api.policies import evaluate, export, load_policy, play
    from rl_robot.api.reports import compare, report
    from rl_robot.api.training import identify, list_methods, list_tasks, plugin_settings, train
    from rl_robot.config.settings import Settings
    from rl_robot.core.errors import InputError
    from rl_robot.core.section import Section
    from rl_robot.core.state import entries
    from rl_robot.methods.entry import MethodEntry
    from rl_robot.methods.interface import Method, Metrics
    from rl_robot.policies.exploration import Exploration
    from rl_robot.policies.mlp import MlpPolicy
    from rl_robot.problems.problem import Problem
    from rl_robot.replay.experience import Replay
    from rl_robot.reports.charts import Picture
    from rl_robot.reports.task_report import Sweep, TaskReport
    from rl_robot.tasks.rewards import Step, Term
    from rl_robot.tasks.settings import TaskSettings

_PUBLIC = {
    alias.name: f"{node.module}:{alias.name}"
    for node in ast.walk(ast.parse(Path(__file__).read_bytes()))
    if isinstance(node, ast.ImportFrom) and str(node.module).startswith("rl_robot.")
    for alias in node.names
}
if not TYPE_CHECKING:  # a checker would take a computed list for an empty one
    __all__ = sorted(_PUBLIC)
__version__ = "0.2.0"

for _name, _task in TASKS.items():
    gymnasium.register(
        _task.gym_id, "rl_robot.simulation.environment:ArmEnv", kwargs={"name": _name}
    )
gymnasium.register("rl_robot/ArmTask-v0", "rl_robot.simulation.environment:ArmEnv")
gymnasium.register("rl_robot/Chain-v0", entry_point="rl_robot.problems.chain:make_chain")


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(_PUBLIC[name])


def __dir__() -> list[str]:
    return sorted({*globals(), *_PUBLIC})
