"""How much better than expected each action turned out."""

import numpy as np

from rl_robot.core.arrays import Array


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
