"""Tabular methods, which need no PyTorch."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from rl_robot.core.section import Section
from rl_robot.methods.entry import MethodEntry, Values

Range = Annotated[list[float], Field(min_length=2, max_length=2)]


class TabularSettings(Section):
    """Tabular methods. Discrete observations are cells already; others are put on a grid."""

    entries: list[NonNegativeInt] = Field(default=[], max_length=20)
    """Of the observation, for the grid. Default: all, or the ball's offset and velocity."""
    bins: int = Field(default=4, ge=2, le=10_000)
    """Along each of these entries."""
    ranges: list[Range] = Field(default=[])
    """`[low, high]` for each of them. Default: the task's bounds, and 3 where it has none."""
    model: Literal["auto", "known", "estimated"] = "auto"
    """What the two planners plan in. `auto` takes the task's own model if it has one."""
    initial_value: float = 0.0
    """Of `q-learning`'s table. One above every return is optimistic, and explores."""
    step_exponent: float = Field(default=0.5, ge=0, le=1)
    """Its n-th update of a value has the step size 1 / n to this exponent."""
    backup: Literal["greedy", "td"] = "greedy"
    """Whether it learns the best policy's values, or by TD those of the one that explores."""
    known_visits: PositiveInt = 20
    """Tries after which `rmax`, `e3` and `psrl` count an action in a cell as known."""
    max_reward: PositiveFloat = 1.0
    """What `rmax` and `psrl` think an unknown step may pay, until they see one pay more."""
    escape_chance: float = Field(default=0.01, gt=0, lt=1)
    """`e3` explores while its discounted chance of reaching an unknown cell is above this."""
    prior_visits: PositiveFloat = 0.3
    """The weight of `psrl`'s prior, in tries of each action."""


def _tabular(summary: str, location: str, patience: int = 100_000, **learner: Any) -> MethodEntry:
    """Those without an `exploration` have their own, and refuse any but the key's default."""
    return MethodEntry(
        summary,
        f"rl_robot.methods.tabular.{location}",
        explorations=frozenset({learner.get("exploration", "gaussian")}),
        defaults={"learner": {"replay_capacity": 0} | learner, "training": {"overlap": False}},
        gym_defaults={
            "gym": {"one_hot": False},
            "tabular": {"bins": 8},
            "training": {"round_steps": 200, "evaluation_interval": 5000, "patience": patience},
        },
    )


EPSILON_GREEDY: Values = {"exploration": "epsilon-greedy", "epsilon": 0.2}

METHODS = {
    "q-iteration": _tabular(
        "Q-iteration, or value iteration, in a known or an estimated model.",
        "model_based:QIteration",
        **EPSILON_GREEDY,
    ),
    "policy-iteration": _tabular(
        "Policy iteration in a known or an estimated model.",
        "model_based:PolicyIteration",
        **EPSILON_GREEDY,
    ),
    "q-learning": _tabular(
        "Q-learning in a table.", "q_learning:QLearning", patience=300_000, **EPSILON_GREEDY
    ),
    "rmax": _tabular("R-max: plans as if all that it does not know paid most.", "model_based:RMax"),
    "e3": _tabular("Explicit explore or exploit.", "model_based:E3"),
    "psrl": _tabular("Bayesian RL: plans in a model drawn from its posterior.", "model_based:Psrl"),
}
