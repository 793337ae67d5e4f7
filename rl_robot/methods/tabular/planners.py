"""Q-iteration (Bellman, 1957) and policy iteration (Howard, 1960) as methods."""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.state import entries
from rl_robot.methods.interface import Stages
from rl_robot.methods.tabular.dynamic_programming import policy_iteration
from rl_robot.methods.tabular.method import ModelBased
from rl_robot.methods.tabular.model import Model
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.table import TablePolicy
from rl_robot.problems.gym_problem import GymProblem
from rl_robot.replay.experience import Replay


class QIteration(ModelBased):
    """Plans once in the task's own model, or else after each round in an estimated one."""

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
    def solve(self, model: Model) -> Array:
        return policy_iteration(model, self.discount)
