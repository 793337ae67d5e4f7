"""Q-learning (Watkins, 1989), and TD evaluation (Sutton, 1988), in a table."""

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.methods.tabular.method import TabularMethod, are_best
from rl_robot.methods.tabular.model import ENDED, Steps
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.table import TablePolicy
from rl_robot.problems.problem import Problem


class QTable:
    def __init__(self, initial: Array, discount: float, step_exponent: float) -> None:
        self.scores, self._updates = initial.astype(float), np.zeros(initial.size, int)
        self._discount, self._step_exponent = discount, step_exponent

    def update(self, steps: Steps, followed: Array | None = None) -> None:
        """Towards the best policy's Q, or that of one with these (cells, choices) probabilities.

        The last step comes first, so that a reward reaches its episode's start at once.
        """
        scores, flat = self.scores, self.scores.reshape(-1)
        for pair, reward, cell in zip(*(column[::-1].tolist() for column in steps), strict=True):
            future = 0.0
            if cell != ENDED:
                future = scores[cell].max() if followed is None else scores[cell] @ followed[cell]
            self._updates[pair] += 1
            step_size = float(self._updates[pair]) ** -self._step_exponent
            flat[pair] += step_size * (reward + self._discount * future - flat[pair])


class QLearning(TabularMethod):
    def __init__(self, settings: Settings, problem: Problem, random: np.random.Generator) -> None:
        super().__init__(settings, problem, random)
        initial = np.full(self.shape, settings.tabular.initial_value)
        self.table = QTable(initial, self.discount, settings.tabular.step_exponent)

    def explore(self) -> tuple[TablePolicy, Exploration]:
        return self.dithering(self.scores())

    def observe(self, steps: Steps) -> None:
        followed = None
        if self.settings.tabular.backup == "td":
            best, epsilon = are_best(self.scores()), self.settings.learner.epsilon_after(self.steps)
            greedy = best / best.sum(axis=1, keepdims=True)
            followed = (1 - epsilon) * greedy + epsilon / len(self.choices)
        self.table.update(steps, followed)

    def scores(self) -> Array:
        return self.table.scores
