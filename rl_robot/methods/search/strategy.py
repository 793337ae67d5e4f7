"""The ask-and-tell interface."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.methods.search.settings import SearchSettings


class Strategy(ABC):
    """Maximises a noisy function of a vector. Copies that are told the same stay the same."""

    is_averaged = True
    """Whether `best` is a centre that jitters, so that a mean of its recent values is better."""

    def __init__(self, settings: SearchSettings, start: Array, seed: int) -> None:
        self.settings, self.start, self.seed = settings, start, seed
        self.generation = 0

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

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """All that has been learned."""

    @abstractmethod
    def restore(self, generation: int, arrays: Mapping[str, Array]) -> None:
        """Bring a new strategy to where `arrays` was called."""

    def _random(self) -> np.random.Generator:
        """This generation's numbers, which every copy can draw for itself."""
        return np.random.default_rng([self.seed, self.generation])
