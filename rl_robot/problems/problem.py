"""A task as learners see it: flat observations in, vectors of actions out."""

import itertools
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import gymnasium
import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.packing import Message

if TYPE_CHECKING:
    from rl_robot.tasks.rig import Rig

Environment = gymnasium.Env[Array, Array]
MAX_CHOICES = 256


class Problem(ABC):
    """Continuous actions lie in [-1, 1]. A discrete action is a vector that holds its number."""

    rig: "Rig | None" = None  # for an arm task
    observation_size: int
    least_std: Array | float  # of each entry, below which a normaliser does not blow it up
    action_size: int
    action_count: int | None = None  # if actions are discrete
    episode_steps: int  # at most
    action_repeat = 1
    target_return: float | None = None

    @abstractmethod
    def make_environment(self, render_mode: str | None = None) -> Environment: ...

    @abstractmethod
    def description(self) -> Message:
        """From which `described_problem` makes it again, with no other file."""

    def fits(self, observation_size: int, action_size: int) -> bool:
        return (observation_size, action_size) == (self.observation_size, self.action_size)

    def action_choices(self, levels: int) -> Array:
        """(choices, action size): the discrete actions, or a grid over the continuous ones.

        Where a grid would be too large, each choice moves one entry only.
        """
        if self.action_count:
            return np.arange(self.action_count, dtype=np.float32)[:, None]
        values = np.linspace(-1, 1, levels)
        if levels**self.action_size <= MAX_CHOICES:
            return np.array(list(itertools.product(values, repeat=self.action_size)), np.float32)
        along_axes = np.kron(np.eye(self.action_size), values[:, None]) + 0.0  # no minus zero
        return np.unique(along_axes, axis=0).astype(np.float32)
