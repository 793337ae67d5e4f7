"""A genetic algorithm, and random search as its baseline (Such and others, 2017)."""

import math
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.state import State, check_lengths
from rl_robot.methods.search.strategy import Strategy


@dataclass(frozen=True, eq=False)
class Individual:
    chain: Array  # the seeds of its mutations, which are all that is ever sent
    vector: Array  # what they add up to
    retries: int = 0
    retried_fitness: float = 0.0  # the mean. It leaves out the lucky try that got it selected


class GeneticAlgorithm(Strategy):
    """A generation holds the last one's best, to be tried again, and then their children."""

    is_averaged = False

    def setup(self, start: Array) -> None:
        self._origin = Individual(np.zeros(0, np.int64), start.astype(np.float32))
        self._parents = [self._origin]  # the elite first

    def ask(self, members: range) -> Array:
        return np.array([each.vector for each in self._members(np.array(members))])

    def tell(self, fitness: Array) -> None:
        self._parents = [
            _retried(parent, value) for parent, value in zip(self._parents, fitness, strict=False)
        ]
        # The elite is the parent that is best after a standard error is taken off.
        doubt = fitness.std() / np.sqrt([each.retries for each in self._parents])
        elite = np.argmax([each.retried_fitness for each in self._parents] - doubt)
        others = np.argsort(-fitness, kind="stable")
        count = math.ceil(self.settings.parent_share * len(fitness))
        self._parents = self._members(np.append(elite, others[others != elite][:count]))
        self.generation += 1

    def best(self) -> Array:
        return self._parents[0].vector.copy()

    def state(self) -> State:
        parents = self._parents
        return super().state() | {
            "chains": np.concatenate([each.chain for each in parents]),
            "ends": np.cumsum([len(each.chain) for each in parents]),
            "retries": np.array([each.retries for each in parents]),
            "retried_fitness": np.array([each.retried_fitness for each in parents]),
        }

    def load_state(self, state: State) -> None:
        counts, means = np.empty(0, int), np.empty(0)
        arrays = self.load_entries(
            state, chains=counts, ends=counts, retries=counts, retried_fitness=means
        )
        check_lengths("chains", len(arrays["chains"]), arrays["ends"][-1])
        chains = np.split(arrays["chains"], arrays["ends"][:-1])
        vectors = (reduce(self._mutated, chain, self._origin).vector for chain in chains)
        records = arrays["retries"].tolist(), arrays["retried_fitness"].tolist()
        self._parents = [Individual(*each) for each in zip(chains, vectors, *records, strict=True)]

    def _members(self, numbers: Array) -> list[Individual]:
        seeds = self._random().integers(2**63, size=self.settings.population)
        return [
            self._parents[number] if number < len(self._parents) else self._child(seeds[number])
            for number in numbers
        ]

    def _child(self, seed: int) -> Individual:
        return self._mutated(self._parents[seed % len(self._parents)], seed)

    def _mutated(self, parent: Individual, seed: int) -> Individual:
        change = np.random.default_rng(seed).standard_normal(len(parent.vector), np.float32)
        vector = parent.vector + self.settings.noise * change
        return Individual(np.append(parent.chain, seed), vector)


class RandomSearch(GeneticAlgorithm):
    """Nothing is inherited: every newcomer is a fresh guess."""

    def _child(self, seed: int) -> Individual:
        return self._mutated(self._origin, seed)


def _retried(parent: Individual, fitness: float) -> Individual:
    retries, mean = parent.retries + 1, parent.retried_fitness
    return replace(parent, retries=retries, retried_fitness=mean + (fitness - mean) / retries)
