"""Optimal values in a model. The discount is below 1."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from rl_robot.core.arrays import Array
from rl_robot.methods.tabular.model import Model

TOLERANCE = 1e-12  # of a change in value, as a share of the largest
MAX_SWEEPS = 100_000


def value_iteration(model: Model, discount: float, sweeps: int = MAX_SWEEPS) -> Array:
    """V: the best return within this many steps. It stops sooner once it has settled."""
    values = np.zeros(len(model.rewards))
    for _ in range(sweeps):
        # NumPy's maximum along a short last axis is several times slower than this.
        last, values = values, model.backup(values, discount).T.copy().max(axis=0)
        if np.abs(values - last).max() <= TOLERANCE * np.abs(values).max():
            break
    return values


def q_iteration(model: Model, discount: float, sweeps: int = MAX_SWEEPS) -> Array:
    """Q. A sweep needs only the last one's maxima, so this is value iteration and a backup."""
    return model.backup(value_iteration(model, discount, sweeps - 1), discount)


def policy_values(model: Model, picks: Array, discount: float) -> Array:
    """V of the policy that takes these choices, by solving its Bellman equation."""
    cells, choices = model.rewards.shape
    pairs = np.arange(cells) * choices + picks
    system = sparse.identity(cells) - discount * model.transitions[pairs]
    return np.asarray(spsolve(system.tocsc(), model.rewards.ravel()[pairs]))


def policy_iteration(model: Model, discount: float) -> Array:
    """Q."""
    picks = model.rewards.argmax(axis=1)
    while True:
        values = policy_values(model, picks, discount)
        q_values = model.backup(values, discount)
        # Ties keep their choice, or rounding could swap them for ever.
        margin = TOLERANCE * np.abs(values).max() / (1 - discount)
        improves = q_values.max(axis=1) > values + margin
        if not improves.any():
            return q_values
        picks = np.where(improves, q_values.argmax(axis=1), picks)
