"""Gradient-free search."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from rl_robot.core.section import Section
from rl_robot.methods.entry import MethodEntry, Values


class SearchSettings(Section):
    """For `es`, `cma-es`, `ga` and `random-search`. The defaults shown are those of `es`."""

    policy: Literal["network", "linear", "primitive"] = "linear"
    """What is searched for. A movement primitive goes only with an arm task."""
    layers: list[PositiveInt] = Field(default=[16], min_length=1)
    """The widths of a network's hidden layers."""
    simulator: Literal["model", "pybullet"] = "model"
    """Where candidates try an arm task. Evaluations are always in PyBullet."""
    population: int = Field(default=128, ge=4, le=100_000, multiple_of=2)
    """Candidates in a generation."""
    episodes: int = Field(default=1, ge=1, le=1000)
    """A candidate's fitness is its mean return over this many."""
    noise: PositiveFloat = 0.05
    """The standard deviation of each parameter's change. `cma-es` only starts with it."""
    learning_rate: PositiveFloat = 0.02
    """Adam's, for `es`."""
    weight_decay: NonNegativeFloat = 0.005
    """For `es`: each generation, parameters shrink by this times the learning rate."""
    parent_share: float = Field(default=0.1, gt=0, le=0.5)
    """The best of a generation, which `ga` breeds from. It and `random-search` try them again."""
    restart_generations: NonNegativeInt = 100
    """The search starts afresh if this many are no better than as many before. Zero: never."""


# A step of the compiled model is far cheaper than one of PyBullet.
MODEL_TRAINING: Values = {
    "patience": 100_000_000,
    "evaluation_interval": 1_500_000,
    "target_catch_rate": 0.98,
    "evaluation_episodes": 100,
    "round_episodes": 4,
}
# Shaping, summed without a discount, would pay for time-outs.
REWARD: Values = {"shaping": 0.0, "effort": 0.002}
GYM_TRAINING: Values = {"patience": 5_000_000, "evaluation_interval": 10_000, "round_episodes": 2}
GYM_SEARCH: Values = {"population": 32, "episodes": 1}


def _search(summary: str, search: Values, gym_search: Values) -> MethodEntry:
    return MethodEntry(
        summary,
        "rl_robot.methods.search.method:SearchMethod",
        defaults={
            "search": search,
            "training": MODEL_TRAINING,
            "reward": REWARD,
            "learner": {"replay_capacity": 0},
        },
        gym_defaults={"search": GYM_SEARCH | gym_search, "training": GYM_TRAINING},
    )


METHODS = {
    "es": _search(
        "Evolution strategies: follows a gradient estimated from whole episodes.",
        {},
        {"noise": 0.1, "learning_rate": 0.05},
    ),
    "cma-es": _search(
        "An evolution strategy that adapts its noise's covariance.",
        {"population": 48, "episodes": 3, "noise": 0.1, "restart_generations": 150},
        {},
    ),
    "ga": _search(
        "A genetic algorithm: mutates the best of each generation.",
        {"episodes": 3},
        {"noise": 0.1},
    ),
    "random-search": _search(
        "Keeps the best of independent guesses. A baseline for the other searches.",
        {"episodes": 3, "noise": 0.3, "restart_generations": 0},
        {"noise": 1.0},
    ),
}
