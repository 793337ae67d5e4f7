"""CMA-ES (Hansen and Ostermeier, 2001), through the `cma` library."""

import warnings

import numpy as np
from threadpoolctl import ThreadpoolController

from rl_robot.core.arrays import Array
from rl_robot.core.state import State, check_lengths, entries
from rl_robot.methods.search.strategy import Strategy

with warnings.catch_warnings(action="ignore"):  # that it cannot plot without Matplotlib
    import cma

FULL_COVARIANCE_SIZE = 500  # parameters, beyond which only the diagonal adapts
_THREADS = ThreadpoolController()  # copies must round alike, so each keeps BLAS to one thread


class CmaEs(Strategy):
    """The library's state cannot be sent, so a new copy replays the history of fitnesses."""

    saved = entries(history="_history")

    def setup(self, start: Array) -> None:
        settings = self.settings
        self._history = np.zeros((0, settings.population))
        self._normals = self._random()
        options = {
            "popsize": settings.population,
            "CMA_diagonal": len(start) > FULL_COVARIANCE_SIZE,
            "randn": self._draw_normals,
            "seed": np.nan,  # leaves NumPy's global generator alone
            "verbose": -9,  # and writes no files
            "signals_filename": "",
        }
        with _THREADS.limit(limits=1):
            self._library = cma.CMAEvolutionStrategy(start.astype(float), settings.noise, options)
            self._candidates = self._library.ask()

    def ask(self, members: range) -> Array:
        return np.array([self._candidates[member] for member in members], np.float32)

    def tell(self, fitness: Array) -> None:
        with _THREADS.limit(limits=1):
            self._library.tell(self._candidates, (-fitness).tolist())
            self._candidates = self._library.ask()
        self._history = np.vstack([self._history, fitness])
        self.generation += 1

    def best(self) -> Array:
        return np.array(self._library.mean, np.float32)

    def load_state(self, state: State) -> None:
        super().load_state(state)
        check_lengths("history", len(self._history), self.generation)
        history, self._history, self.generation = self._history, self._history[:0], 0
        for fitness in history:
            self.tell(fitness)

    def _draw_normals(self, *shape: int) -> Array:
        return self._normals.standard_normal(shape)
