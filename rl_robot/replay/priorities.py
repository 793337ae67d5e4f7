"""Proportional sampling for prioritised replay (Schaul and others, 2016)."""

import math

import numpy as np

from rl_robot.core.arrays import Array

BRANCHES = 32  # a wide tree has few levels, and each level is one NumPy call


class SumTree:
    """Weights for the slots of a ring, and the sums of ever larger groups of them."""

    def __init__(self, capacity: int) -> None:
        self._levels = [np.zeros((math.ceil(capacity / BRANCHES), BRANCHES))]
        while len(self._levels[-1]) > 1:
            self._levels.append(np.zeros((math.ceil(len(self._levels[-1]) / BRANCHES), BRANCHES)))

    def weights(self, slots: Array) -> Array:
        return np.asarray(self._levels[0].ravel()[slots])

    def set(self, slots: Array, weights: Array | float) -> None:
        for level in self._levels:
            level.ravel()[slots] = weights
            slots = np.unique(slots // BRANCHES)
            weights = level[slots].sum(axis=1)

    def sample(self, size: int, random: np.random.Generator) -> Array:
        slots = np.zeros(size, int)
        for level in reversed(self._levels):
            sums = level[slots].cumsum(axis=1)
            marks = (1 - random.random((size, 1))) * sums[:, -1:]  # above 0, so no empty slot
            slots = slots * BRANCHES + (sums < marks).sum(axis=1)
        return slots
