"""The arm tasks by name. Checking the settings of ours imports none of their kernels."""

import pkgutil
from typing import Any, NamedTuple

from rl_robot.core.errors import InputError
from rl_robot.core.plugins import load_plugin, plugin_names


class TaskEntry(NamedTuple):
    gym_id: str
    location: str  # module:class, an `ArmTask`
    schema: str  # likewise, its `TaskSettings`


DEFAULT_TASK = "ball-in-cup"
TASKS = {
    DEFAULT_TASK: TaskEntry(
        "rl_robot/BallInCup-v0",
        "rl_robot.tasks.ball_in_cup.task:BallInCup",
        "rl_robot.tasks.ball_in_cup.settings:BallInCupSettings",
    ),
    "paddle-juggle": TaskEntry(
        "rl_robot/PaddleJuggle-v0",
        "rl_robot.tasks.paddle_juggle.task:PaddleJuggle",
        "rl_robot.tasks.paddle_juggle.settings:PaddleJuggleSettings",
    ),
}
TASK_OF_ENV = {entry.gym_id: name for name, entry in TASKS.items()}
# Results of the default task also give these figures under the names that version 0.2.0 had.
RELEASED_NAMES = {"success_rate": "catch_rate", "successes": "catches", "success": "catch"}


def with_released_names(task: str, figures: dict[str, Any]) -> dict[str, Any]:
    names = RELEASED_NAMES if task == DEFAULT_TASK else {}
    return figures | {old: figures[name] for name, old in names.items() if name in figures}


def task_names() -> list[str]:
    return list(TASKS | dict.fromkeys(plugin_names("arm_tasks")))


def find_task(name: str) -> Any:
    """The `ArmTask` class, ours or another package's."""
    if name in TASKS:
        return pkgutil.resolve_name(TASKS[name].location)
    if (found := load_plugin("arm_tasks", name)) is None:
        raise InputError(
            f"no arm task is called {name!r}; choose from {', '.join(task_names())}, "
            "or install the package that adds it"
        )
    if not (isinstance(found, type) and hasattr(found, "schema")):
        raise InputError(f"the entry point of {name!r} must be a subclass of ArmTask")
    return found


def task_schema(name: str) -> Any:
    return pkgutil.resolve_name(TASKS[name].schema) if name in TASKS else find_task(name).schema
