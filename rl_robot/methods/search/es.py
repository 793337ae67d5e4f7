"""Evolution strategies (Salimans and others, 2017)."""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.state import State, entries
from rl_robot.methods.parts.adam import Adam
from rl_robot.methods.search.strategy import Strategy


class EvolutionStrategy(Strategy):
    """Candidates 2i and 2i + 1 lie on opposite sides of the centre."""

    saved = entries(centre="_centre", moments="_adam")
    group_size = 2

    def setup(self, start: Array) -> None:
        self._centre = start.astype(np.float32)
        self._adam = Adam(self._centre)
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
        rate = self.settings.learning_rate
        self._centre *= 1 - rate * self.settings.weight_decay
        self._adam.step(self._centre, -self.gradient(centred_ranks(fitness)), rate)
        self.generation += 1
        self._directions = self._draw_directions()

    def best(self) -> Array:
        return self._centre.copy()

    def load_state(self, state: State) -> None:
        super().load_state(state)
        self._directions = self._draw_directions()

    def _draw_directions(self) -> Array:
        shape = self.settings.population // 2, len(self._centre)
        return self._random().standard_normal(shape, np.float32)


def centred_ranks(fitness: Array) -> Array:
    """From -0.5 for the worst to 0.5 for the best. Ties share a rank, so they pull nowhere."""
    ordered = np.sort(fitness)
    twice = ordered.searchsorted(fitness, "left") + ordered.searchsorted(fitness, "right") - 1
    return np.asarray(twice / (2 * (len(fitness) - 1)) - 0.5)
