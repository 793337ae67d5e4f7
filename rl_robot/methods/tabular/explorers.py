"""Methods that plan their way to what they do not know yet."""

from abc import abstractmethod

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.methods.tabular.method import ModelBased, are_best
from rl_robot.methods.tabular.model import Model, Steps
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.table import TablePolicy


class Explorer(ModelBased):
    @abstractmethod
    def plan(self, unknown: Array) -> Array:
        """The Q to explore by, given which (cells, choices) have been tried too seldom."""

    def explore(self) -> tuple[TablePolicy, Exploration]:
        unknown = self.counts.tries < self.settings.tabular.known_visits
        best = are_best(self.plan(unknown))
        # Balanced wandering: where the plan is to try something unknown, try all that is.
        wanders = (best & unknown).any(axis=1, keepdims=True)
        return self.taking_turns(np.where(wanders, unknown, best)), Exploration("none")

    @property
    def max_reward(self) -> float:
        return max(self.settings.tabular.max_reward, self.counts.most_reward)


class RMax(Explorer):
    """Brafman and Tennenholtz, 2002: whatever is unknown pays the most, for ever."""

    def plan(self, unknown: Array) -> Array:
        best_return = self.max_reward / (1 - self.discount)
        return self.look_ahead(self.counts.model().ending(unknown, best_return))


class E3(Explorer):
    """Kearns and Singh, 2002: leave the known cells if that is likely to work, or else exploit."""

    def plan(self, unknown: Array) -> Array:
        model = self.counts.model()
        escape = self.look_ahead(Model(model.transitions, np.zeros(self.shape)).ending(unknown, 1))
        chance = self.starts @ escape.max(axis=1)
        if chance >= self.settings.tabular.escape_chance * self.starts.sum():
            return escape
        return self.look_ahead(model)


class Psrl(Explorer):
    """Strens, 2000; Osband and others, 2013: act as if a draw from the posterior were true."""

    def plan(self, unknown: Array) -> Array:
        return self.look_ahead(self.draw_model())

    def draw_model(self) -> Model:
        """Dirichlet weights, as normalised gammas, over each pair's steps and one from the prior.

        That one stands for all that was never seen, which keeps the model sparse.
        """
        random, size = self.random, self.counts.tries.size
        rewards = random.uniform(-self.max_reward, self.max_reward, size)
        imagined = Steps(np.arange(size), rewards, random.integers(self.grid.size, size=size))
        steps = Steps(*map(np.append, self.counts.steps(), imagined))
        counts = np.append(self.counts.weights, np.full(size, self.settings.tabular.prior_visits))
        return Model.of(self.shape, steps, random.gamma(counts) + np.finfo(float).tiny)
