"""Methods that plan in a model of the task, and that may plan to explore it."""

from abc import abstractmethod

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.state import entries
from rl_robot.methods.interface import Stages
from rl_robot.methods.tabular.dynamic_programming import policy_iteration, q_iteration
from rl_robot.methods.tabular.method import TabularMethod, are_best
from rl_robot.methods.tabular.model import Counts, Model, Steps
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.table import TablePolicy
from rl_robot.problems.gym_problem import GymProblem
from rl_robot.replay.experience import Replay


class ModelBased(TabularMethod):
    """Counts what happens. Its policy is the best in the most likely model."""

    saved = entries("counts")

    def setup(self) -> None:
        super().setup()
        self.counts = Counts(self.shape)

    def observe(self, steps: Steps) -> None:
        self.counts.add(steps)

    def q_values(self) -> Array:
        # A policy that is to be used should not bet on what it has never tried.
        worst = self.counts.least_reward / (1 - self.discount)
        return self.solve(self.counts.model().ending(self.counts.tries == 0, worst))

    def solve(self, model: Model) -> Array:
        return q_iteration(model, self.discount)

    def look_ahead(self, model: Model) -> Array:
        """Q over one episode's length, which is enough to explore by, and quicker."""
        return q_iteration(model, self.discount, self.problem.episode_steps)


class QIteration(ModelBased):
    """Bellman, 1957. It plans once in the task's own model, or each round in an estimated one."""

    saved = entries(plan="_plan")

    def setup(self) -> None:
        super().setup()
        settings, problem = self.settings, self.problem
        self._outcomes: Array | None = None
        if isinstance(problem, GymProblem) and settings.tabular.model != "estimated":
            self._outcomes = problem.known_outcomes()
        if self._outcomes is None and settings.tabular.model == "known":
            raise InputError("tabular.model: this task has no known model; choose estimated.")
        self._plan = None if self._outcomes is None else np.zeros(self.shape)
        self.preparation_stages = int(self._outcomes is not None)

    def prepare(self, replay: Replay) -> Stages:
        if self._outcomes is not None:
            self._plan = self.solve(Model.known(self.shape, self._outcomes))
            yield "planning", {"mean_value": float(self._plan.max(axis=1).mean())}

    def explore(self) -> tuple[TablePolicy, Exploration] | None:
        if self._outcomes is not None:
            return None
        return self.epsilon_greedy(self.look_ahead(self.counts.model()))

    def q_values(self) -> Array:
        return super().q_values() if self._plan is None else self._plan


class PolicyIteration(QIteration):
    """Howard, 1960."""

    def solve(self, model: Model) -> Array:
        return policy_iteration(model, self.discount)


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
