"""CMA-ES (Hansen and Ostermeier, 2001), through the `cma` library."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from rl_robot.core.arrays import Array
from rl_robot.methods.search.settings import SearchSettings
from rl_robot.methods.search.strategy import Strategy

with warnings.catch_warnings(action="ignore"):  # that it cannot plot without Matplotlib
    import cma

FULL_COVARIANCE_SIZE = 500  # parameters, beyond which only the diagonal adapts
_THREADS = ThreadpoolController()  # copies must round alike, so each keeps BLAS to one thread


class CmaEs(Strategy):
    """The library's state cannot be sent, so a new copy lives through the history again."""

    def __init__(self, settings: SearchSettings, start: Array, seed: int) -> None:
        super().__init__(settings, start, seed)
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

    def arrays(self) -> dict[str, Array]:
        return {"history": self._history}

    def restore(self, generation: int, arrays: Mapping[str, Array]) -> None:
        for fitness in arrays["history"]:
            self.tell(fitness)

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint holds the history too, in place of the library's objects."""
        return {"arguments": (self.settings, self.start, self.seed), "arrays": self.arrays()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        CmaEs.__init__(self, *state["arguments"])
        self.restore(len(state["arrays"]["history"]), state["arrays"])

    def _draw_normals(self, *shape: int) -> Array:
        return self._normals.standard_normal(shape)
