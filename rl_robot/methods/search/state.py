"""The search of which the trainer and every actor hold a copy, and what keeps the copies alike."""

import pkgutil
import zlib

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.packing import Header
from rl_robot.core.seeds import Stream
from rl_robot.core.state import Saveable, State, entries
from rl_robot.methods.search.space import Space
from rl_robot.methods.search.strategy import Strategy
from rl_robot.problems.problem import Problem

STRATEGIES = {  # by name, since `cma` is slow to import
    "es": "es:EvolutionStrategy",
    "cma-es": "cma_es:CmaEs",
    "ga": "ga:GeneticAlgorithm",
    "random-search": "ga:RandomSearch",
}


class Search(Saveable):
    """It changes only by `advance`, which takes arrays under any of these names.

    fitness: of each candidate of the generation that has ended. Without it, the search restarts.
    normaliser: (2, observation size), a new mean and scale.
    """

    saved = entries("generation", "starts", "normaliser", "strategy")

    def __init__(self, settings: Settings, problem: Problem, space: Space) -> None:
        self._settings, self._space = settings, space
        self.generation = self.starts = 0  # both over the whole run
        self.normaliser = np.array([[0], [1]], np.float32).repeat(problem.observation_size, axis=1)
        self.strategy: Strategy

    def advance(self, news: dict[str, Array]) -> None:
        self.generation += 1
        self.normaliser = news.get("normaliser", self.normaliser)
        if "fitness" in news:
            self.strategy.tell(news["fitness"])
        else:
            self.starts += 1
            self._start()

    def mark(self) -> Header:
        """Equal for copies that agree."""
        content = self.strategy.best().tobytes() + self.normaliser.tobytes()
        return {"generation": self.generation, "checksum": zlib.crc32(content)}

    def load_state(self, state: State) -> None:
        self.starts = state.get("starts", 0)  # which seeds the strategy
        self._start()
        super().load_state(state)

    def _start(self) -> None:
        settings = self._settings
        seeds = np.random.SeedSequence(settings.seed, spawn_key=[Stream.METHOD, self.starts])
        random = np.random.default_rng(seeds)
        kind = pkgutil.resolve_name(f"{__package__}.{STRATEGIES[settings.method]}")
        start = self._space.start(random)
        self.strategy = kind(settings.search, start, int(random.integers(2**63)))
