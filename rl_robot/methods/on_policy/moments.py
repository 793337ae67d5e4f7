"""Scales that follow the data, since a better policy sees other states and larger returns."""

import numpy as np

from rl_robot.core.arrays import Array


class Moments:
    """The mean and spread of all rows so far. Beyond about `horizon` rows, old ones fade."""

    def __init__(self, size: int, least_spread: Array | float, horizon: float = np.inf) -> None:
        self.mean, self._variance, self._count = np.zeros(size), np.ones(size), 0
        self._least_spread, self._horizon = least_spread, horizon

    @property
    def is_empty(self) -> bool:
        return not self._count

    @property
    def spread(self) -> Array:
        return np.asarray(np.maximum(np.sqrt(self._variance), self._least_spread))

    def standardise(self, rows: Array) -> Array:
        return np.asarray((rows - self.mean) / self.spread)

    def add(self, rows: Array) -> None:
        share = len(rows) / (min(self._count, self._horizon) + len(rows))
        shift = rows.mean(axis=0, dtype=float) - self.mean
        self._variance = (1 - share) * (self._variance + share * shift**2) + share * rows.var(0)
        self.mean, self._count = self.mean + share * shift, self._count + len(rows)
