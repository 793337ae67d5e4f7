"""Experience, as actors make it and as learners take it."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from rl_robot.core.arrays import Array


class Outcome(NamedTuple):
    """An episode in a few numbers."""

    steps: int
    total_reward: float
    is_success: bool
    limit_violations: int


@dataclass(frozen=True)
class Episode:
    """Arrays are float32. An episode that is not terminated was cut off, and has a future."""

    observations: Array  # (steps + 1, observation size)
    actions: Array  # (steps, action size), as requested, within [-1, 1]
    rewards: Array  # (steps,)
    is_terminated: bool
    is_success: bool = False
    limit_violations: int = 0
    choices: Array = field(default_factory=lambda: np.empty(0, np.float32))  # see `Exploration`

    @property
    def outcome(self) -> Outcome:
        total = float(self.rewards.sum())
        return Outcome(len(self.rewards), total, self.is_success, self.limit_violations)


class Batch(NamedTuple):
    """Transitions. The Bellman target is returns + discounts * value(next_observations)."""

    observations: Array
    actions: Array
    returns: Array  # (size,), over up to n steps
    discounts: Array  # (size,), zero where the episode terminated
    next_observations: Array


class Replay(Protocol):
    """A replay buffer, in this process or in another."""

    def add(self, episodes: list[Episode]) -> None: ...

    def sample(self, size: int) -> Batch: ...

    def newest(self) -> list[Episode]:
        """The episodes that were added last."""
