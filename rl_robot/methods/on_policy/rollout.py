"""Episodes laid end to end, and the advantages of their actions."""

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


def advantages_of(errors: Array, decays: Array, weights: Array) -> Array:
    """Sum each step's temporal-difference error and those after it (Schulman and others, 2016).

    `decays` is the discount times lambda, and zero at an episode's last step. `weights` is one
    unless the actions came from an older policy, which makes this V-trace (Espeholt and others,
    2018).
    """
    sums, later = [], 0.0
    for error, decay, weight in np.column_stack([errors, decays, weights])[::-1].tolist():
        later = weight * (error + decay * later)
        sums.append(later)
    return np.array(sums[::-1], np.float32)
