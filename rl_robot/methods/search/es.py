"""Evolution strategies (Salimans and others, 2017)."""

from collections.abc import Mapping

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.methods.parts.adam import Adam
from rl_robot.methods.search.settings import SearchSettings
from rl_robot.methods.search.strategy import Strategy


class EvolutionStrategy(Strategy):
    """Candidates 2i and 2i + 1 lie on opposite sides of the centre."""

    group_size = 2

    def __init__(self, settings: SearchSettings, start: Array, seed: int) -> None:
        super().__init__(settings, start, seed)
        self._centre = start.astype(np.float32)
        self._adam = Adam(self._centre, settings.learning_rate)
        self._directions = self._draw_directions()

    def ask(self, members: range) -> Array:
        pairs, sides = np.divmod(members, 2)
        lengths = (self.settings.noise * (1 - 2 * sides)).astype(np.float32)
        return np.asarray(self._centre + lengths[:, None] * self._directions[pairs])

    def gradient(self, fitness: Array) -> Array:
        """An estimate, at the centre, for the function whose values the candidates had."""
        slopes = (fitness[::2] - fitness[1::2]) / (2 * self.settings.noise)
        # Not BLAS, whose sums depend on its threads.
        total = np.einsum("i,ij->j", slopes.astype(np.float32), self._directions)
        return np.asarray(total / len(slopes))

    def tell(self, fitness: Array) -> None:
        self._centre *= 1 - self.settings.learning_rate * self.settings.weight_decay
        self._adam.step(-self.gradient(centred_ranks(fitness)))
        self.generation += 1
        self._directions = self._draw_directions()

    def best(self) -> Array:
        return self._centre.copy()

    def arrays(self) -> dict[str, Array]:
        return {"state": np.stack(self._state())}

    def restore(self, generation: int, arrays: Mapping[str, Array]) -> None:
        self.generation = self._adam._steps = generation
        for part, values in zip(self._state(), arrays["state"], strict=True):
            part[:] = values
        self._directions = self._draw_directions()

    def _state(self) -> list[Array]:
        return [self._centre, self._adam._mean, self._adam._square]

    def _draw_directions(self) -> Array:
        shape = self.settings.population // 2, len(self._centre)
        return self._random().standard_normal(shape, np.float32)


def centred_ranks(fitness: Array) -> Array:
    """From -0.5 for the worst to 0.5 for the best. Ties share a rank, so they pull nowhere."""
    ordered = np.sort(fitness)
    twice = ordered.searchsorted(fitness, "left") + ordered.searchsorted(fitness, "right") - 1
    return np.asarray(twice / (2 * (len(fitness) - 1)) - 0.5)
