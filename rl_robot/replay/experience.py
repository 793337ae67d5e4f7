"""Experience, as actors make it and as learners take it."""

from dataclasses import dataclass, field
from pathlib import Path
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
    drawn: Array = field(default_factory=lambda: np.empty(0, np.float32))  # see `Exploration`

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
    weights: Array = np.ones(1, np.float32)  # which undo the bias of prioritised sampling
    serials: Array = np.zeros(1, int)  # each transition's number since the buffer was made


def with_history(observations: Array, steps: int) -> Array:
    """Each row becomes the last `steps` rows, side by side. The first pads the start."""
    rows = np.arange(len(observations))[:, None] + np.arange(1 - steps, 1)
    return np.asarray(observations[rows.clip(0)].reshape(len(observations), -1))


class Replay(Protocol):
    """A replay buffer, in this process or in another."""

    def add(self, episodes: list[Episode]) -> None: ...

    def sample(self, size: int) -> Batch: ...

    def prioritise(self, serials: Array, errors: Array) -> None:
        """Report how wrong the critic was about sampled transitions."""

    def save(self, folder: Path, number: int) -> None:
        """Write all that it holds into a checkpoint's folder."""

    def restore(self, folder: Path, number: int) -> None: ...

    def newest(self) -> list[Episode]:
        """The episodes that were added last."""
