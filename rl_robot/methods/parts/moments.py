"""Scales that follow the data, since a better policy sees other states and larger returns."""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.state import Saveable, entries


class Moments(Saveable):
    """The running mean and standard deviation of rows. Beyond about `horizon`, old ones fade."""

    saved = entries("mean", "count", variance="_variance")

    def __init__(self, size: int, least_std: Array | float, horizon: float = np.inf) -> None:
        self.mean, self._variance, self.count = np.zeros(size), np.ones(size), 0
        self._least_std, self._horizon = least_std, horizon

    @property
    def std(self) -> Array:
        return np.asarray(np.maximum(np.sqrt(self._variance), self._least_std))

    def standardise(self, rows: Array) -> Array:
        return np.asarray((rows - self.mean) / self.std)

    def add(self, rows: Array) -> None:
        share = len(rows) / (min(self.count, self._horizon) + len(rows))
        shift = rows.mean(axis=0, dtype=float) - self.mean
        self._variance = (1 - share) * (self._variance + share * shift**2) + share * rows.var(0)
        self.mean, self.count = self.mean + share * shift, self.count + len(rows)
