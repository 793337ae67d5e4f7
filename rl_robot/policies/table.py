"""A policy that looks its action up in a table."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.policies.interface import Act, ArrayFields


@dataclass(frozen=True, eq=False)
class Grid(ArrayFields):
    """Cuts some entries of an observation into equal bins. The outer bins reach to infinity."""

    observation_size: int
    entries: Array  # (axes,)
    ranges: Array  # (axes, 2)
    bins: Array  # (axes,)

    def __post_init__(self) -> None:
        axes = self.entries.size
        shapes = self.entries.shape, self.ranges.shape, self.bins.shape
        if not (
            axes
            and shapes == ((axes,), (axes, 2), (axes,))
            and _are_indices(self.entries, self.observation_size)
            and _are_indices(self.bins - 1, math.inf)
            and np.isfinite(self.ranges).all()
            and (np.diff(self.ranges) > 0).all()
        ):
            raise ValueError("its grid does not fit its observations")

    @property
    def size(self) -> int:
        return math.prod(self.bins.tolist())

    def cells(self, observations: Array) -> Array:
        low, high = self.ranges.T
        places = (observations[..., self.entries] - low) * self.bins / (high - low)
        # Unlike `clip`, these turn NaN into a bin too.
        places = np.fmin(np.fmax(places, 0), self.bins - 1).astype(int)
        return np.asarray(np.ravel_multi_index(tuple(places.T), self.bins))


@dataclass(frozen=True, eq=False)
class TablePolicy(ArrayFields):
    """An episode's visits to a cell take the choices in its row in turn.

    A learned policy has one column. One that explores has more, since an actor cannot plan again
    within an episode, and would otherwise try the same thing until its time ran out.
    """

    grid: Grid
    table: Array  # (cells, turns), of numbers of choices
    choices: Array  # (choices, action size)

    kind: ClassVar[str] = "table"

    def __post_init__(self) -> None:
        has_shapes = self.table.ndim == self.choices.ndim == 2 and len(self.table) == self.grid.size
        if not (has_shapes and self.table.size and _are_indices(self.table, len(self.choices))):
            raise ValueError("its table does not fit its grid and its actions")

    @property
    def observation_size(self) -> int:
        return self.grid.observation_size

    @property
    def action_size(self) -> int:
        return int(self.choices.shape[1])

    def start(self) -> Act:
        visits: dict[tuple[int, int], Iterator[int]] = defaultdict(itertools.count)
        width = self.table.shape[1]

        def act(observations: Array) -> Array:
            cells = self.grid.cells(observations)
            picks = [
                self.table[cell, next(visits[episode, cell]) % width]
                for episode, cell in enumerate(cells.ravel().tolist())
            ]
            actions = self.choices[picks].reshape(*cells.shape, -1)
            # An observation that is not finite gives such an action: the arm brakes.
            return np.where(np.isfinite(observations).all(axis=-1, keepdims=True), actions, np.nan)

        return act


def _are_indices(numbers: Array, count: float) -> bool:
    return numbers.dtype.kind == "i" and bool(((numbers >= 0) & (numbers < count)).all())
