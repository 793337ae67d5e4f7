"""Episodes laid end to end, with how likely their actions were when they were taken."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rl_robot.core.arrays import Array


class Rollout(NamedTuple):
    """One row for each step."""

    observations: Array
    next_observations: Array
    actions: Array
    drawn: Array  # one-hot choices, or Gaussian samples before their tanh
    log_probabilities: Array  # under the policy that acted
    rewards: Array
    discounts: Array  # zero where an episode terminated, but not where it timed out
    continues: Array  # whether the next row is of the same episode

    @classmethod
    def join(cls, parts: Sequence["Rollout"]) -> "Rollout":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))
