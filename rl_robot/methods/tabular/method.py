"""What tabular methods share."""

from abc import abstractmethod

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.state import entries
from rl_robot.methods.interface import Method, Metrics
from rl_robot.methods.tabular.grids import make_grid
from rl_robot.methods.tabular.model import ENDED, Steps
from rl_robot.policies.discrete import nearest_choices
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.table import TablePolicy
from rl_robot.replay.experience import Episode, Replay


class TabularMethod(Method):
    """Sees episodes as steps between cells, and acts greedily on its `q_values`."""

    saved = entries("starts", "steps")

    def setup(self) -> None:
        settings, problem = self.settings, self.problem
        self.discount = settings.reward.discount
        if self.discount == 1:
            raise InputError(f"reward.discount: {settings.method} needs one below 1.")
        if settings.env and settings.gym.one_hot:
            raise InputError(f"gym.one_hot does not go with {settings.method}; leave it out.")
        self.choices = problem.action_choices(settings.learner.action_levels)
        self.grid = make_grid(problem, settings.tabular, len(self.choices))
        self.shape = self.grid.size, len(self.choices)
        self.starts, self.steps = np.zeros(self.grid.size), 0

    @abstractmethod
    def observe(self, steps: Steps) -> None:
        """Learn from a round's steps, which are in order."""

    @abstractmethod
    def q_values(self) -> Array:
        """(cells, choices): Q, as far as it is known."""

    def review(self, replay: Replay) -> Metrics:
        episodes = replay.newest()
        steps = Steps(*map(np.concatenate, zip(*map(self.steps_of, episodes), strict=True)))
        firsts = np.array([episode.observations[0] for episode in episodes])
        np.add.at(self.starts, self.grid.cells(firsts), 1)
        self.steps += len(steps.pairs) * self.problem.action_repeat
        self.observe(steps)
        return {}

    def steps_of(self, episode: Episode) -> Steps:
        cells = self.grid.cells(episode.observations)
        pairs = cells[:-1] * len(self.choices) + nearest_choices(self.choices, episode.actions)
        if episode.is_terminated:
            cells[-1] = ENDED
        return Steps(pairs, episode.rewards, cells[1:])

    def policy(self) -> TablePolicy:
        return TablePolicy(self.grid, self.q_values().argmax(axis=1)[:, None], self.choices)

    def taking_turns(self, wanted: Array) -> TablePolicy:
        """Goes round each cell's `wanted` (cells, choices), in a random order."""
        order = np.argsort(self.random.random(self.shape) - wanted, axis=1)
        turns = np.arange(len(self.choices)) % wanted.sum(axis=1, keepdims=True)
        return TablePolicy(self.grid, np.take_along_axis(order, turns, axis=1), self.choices)

    def epsilon_greedy(self, q_values: Array) -> tuple[TablePolicy, Exploration]:
        """Epsilon-greedy, favouring none of the choices that tie."""
        epsilon = self.settings.learner.epsilon_after(self.steps)
        return self.taking_turns(are_best(q_values)), Exploration("epsilon", epsilon)


def are_best(q_values: Array) -> Array:
    return np.asarray(q_values == q_values.max(axis=1, keepdims=True))
