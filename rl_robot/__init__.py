"""Teach a robot arm ball-in-cup. The functions of `rl_robot.api` are here too, on first use."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

from rl_robot.core.errors import InputError

if TYPE_CHECKING:
    from rl_robot.api import (
        evaluate,
        export,
        generate_demos,
        identify,
        import_demos,
        list_demos,
        list_methods,
        load_policy,
        plugin_settings,
        train,
    )

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "evaluate",
    "export",
    "generate_demos",
    "identify",
    "import_demos",
    "list_demos",
    "list_methods",
    "load_policy",
    "plugin_settings",
    "train",
]

gymnasium.register("rl_robot/BallInCup-v0", entry_point="rl_robot.tasks.environment:BallInCup")
gymnasium.register("rl_robot/Chain-v0", entry_point="rl_robot.tasks.chain:make_chain")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("rl_robot.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
