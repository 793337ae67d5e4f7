"""Teach a robot arm ball-in-cup. The functions of `api` are here, on first use."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

from rl_robot.core.errors import InputError

if TYPE_CHECKING:
    from rl_robot.api import (
        compare,
        evaluate,
        export,
        generate_demos,
        identify,
        import_demos,
        list_demos,
        list_methods,
        load_policy,
        play,
        plugin_settings,
        report,
        train,
    )

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "compare",
    "evaluate",
    "export",
    "generate_demos",
    "identify",
    "import_demos",
    "list_demos",
    "list_methods",
    "load_policy",
    "play",
    "plugin_settings",
    "report",
    "train",
]

gymnasium.register("rl_robot/BallInCup-v0", entry_point="rl_robot.simulation.environment:BallInCup")
gymnasium.register("rl_robot/Chain-v0", entry_point="rl_robot.problems.chain:make_chain")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("rl_robot.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
