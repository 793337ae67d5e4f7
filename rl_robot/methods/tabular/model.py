"""Finite models, and the counts that estimate them. A pair is cell * choices + choice."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rl_robot.core.arrays import Array
from rl_robot.core.state import Saveable, entries

ENDED = -1  # the successor of a step that terminates. A time-out has a real one.


class Steps(NamedTuple):
    """Steps that were taken, or that could be."""

    pairs: Array
    rewards: Array
    successors: Array


@dataclass(frozen=True)
class Model:
    transitions: sparse.csr_array  # (pairs, cells); what a row lacks of 1 is the chance of ending
    rewards: Array  # (cells, choices), expected

    @classmethod
    def of(cls, shape: tuple[int, int], steps: Steps, weights: Array) -> "Model":
        """Each pair leads to its steps, in proportion to their weights. One with none ends."""
        (pairs, rewards, successors), size = steps, shape[0] * shape[1]
        chances = weights / np.bincount(pairs, weights)[pairs]
        goes_on = successors != ENDED
        places = pairs[goes_on], successors[goes_on]
        transitions = sparse.csr_array((chances[goes_on], places), (size, shape[0]))
        return cls(transitions, np.bincount(pairs, chances * rewards, size).reshape(shape))

    @classmethod
    def known(cls, shape: tuple[int, int], outcomes: Array) -> "Model":
        """From a task's `known_outcomes`."""
        cells, choices, chances, successors, rewards, ends = outcomes[outcomes[:, 2] > 0].T
        pairs, successors = cells * shape[1] + choices, np.where(ends, ENDED, successors)
        return cls.of(shape, Steps(pairs.astype(int), rewards, successors.astype(int)), chances)

    def ending(self, where: Array, value: float) -> "Model":
        """A copy in which these (cells, choices) pay `value` and end the episode."""
        kept = sparse.csr_array(self.transitions.multiply(~where.reshape(-1, 1)))
        return Model(kept, np.where(where, value, self.rewards))

    def backup(self, values: Array, discount: float) -> Array:
        """Q, given the value of each successor."""
        next_values = (self.transitions @ values).reshape(self.rewards.shape)
        return np.asarray(self.rewards + discount * next_values)


class Counts(Saveable):
    """How often each pair has led to each successor, and what that paid. Only those seen."""

    saved = entries("tries", "least_reward", "most_reward", "keys", "weights", "reward_sums")

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape, self.tries = shape, np.zeros(shape, int)
        self.least_reward = self.most_reward = 0.0
        self.keys = np.zeros(0, int)
        self.weights: Array = np.zeros(0)
        self.reward_sums: Array = np.zeros(0)

    def add(self, steps: Steps) -> None:
        pairs, rewards, successors = steps
        np.add.at(self.tries.reshape(-1), pairs, 1)
        self.least_reward = min(self.least_reward, float(rewards.min()))
        self.most_reward = max(self.most_reward, float(rewards.max()))
        keys = np.append(self.keys, pairs * (self.shape[0] + 1) + successors - ENDED)
        self.keys, places = np.unique(keys, return_inverse=True)
        self.weights = np.bincount(places, np.append(self.weights, np.ones(len(pairs))))
        self.reward_sums = np.bincount(places, np.append(self.reward_sums, rewards))

    def steps(self) -> Steps:
        """Each distinct one, with its mean reward. `weights` says how often it was seen."""
        pairs, successors = np.divmod(self.keys, self.shape[0] + 1)
        return Steps(pairs, self.reward_sums / self.weights, successors + ENDED)

    def model(self) -> Model:
        """The most likely one."""
        return Model.of(self.shape, self.steps(), self.weights)
