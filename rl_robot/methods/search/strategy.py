"""The ask-and-tell interface."""

from abc import ABC, abstractmethod

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.state import Saveable, entries
from rl_robot.methods.search.settings import SearchSettings


class Strategy(Saveable, ABC):
    """Maximises a noisy function of a vector. Copies that are told the same stay the same."""

    saved = entries("generation")
    is_averaged = True
    """Whether `best` is a centre that jitters, so that a mean of its recent values is better."""

    def __init__(self, settings: SearchSettings, start: Array, seed: int) -> None:
        self.settings, self.seed, self.generation = settings, seed, 0
        self.setup(start)

    @abstractmethod
    def setup(self, start: Array) -> None:
        """Begin at this vector."""

    @property
    def group_size(self) -> int:
        """So many candidates in a row are compared, so they should meet the same episodes."""
        return self.settings.population

    @abstractmethod
    def ask(self, members: range) -> Array:
        """(members, parameters) float32: these candidates of the present generation."""

    @abstractmethod
    def tell(self, fitness: Array) -> None:
        """Move to the next generation, given a finite fitness for each candidate."""

    @abstractmethod
    def best(self) -> Array:
        """The vector to recommend."""

    def _random(self) -> np.random.Generator:
        """This generation's numbers, which every copy can draw for itself."""
        return np.random.default_rng([self.seed, self.generation])
