"""Q-learning (Watkins, 1989), and TD evaluation (Sutton, 1988), in a table."""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.state import Saveable, entries
from rl_robot.methods.tabular.method import TabularMethod, are_best
from rl_robot.methods.tabular.model import ENDED, Steps
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.table import TablePolicy


class QTable(Saveable):
    saved = entries("q_values", updates="_updates")

    def __init__(self, initial: Array, discount: float, step_exponent: float) -> None:
        self.q_values, self._updates = initial.astype(float), np.zeros(initial.size, int)
        self._discount, self._step_exponent = discount, step_exponent

    def update(self, steps: Steps, followed: Array | None = None) -> None:
        """Towards the best policy's Q, or that of one with these (cells, choices) probabilities.

        The last step comes first, so that a reward reaches its episode's start at once.
        """
        q_values, flat = self.q_values, self.q_values.reshape(-1)
        for pair, reward, cell in zip(*(column[::-1].tolist() for column in steps), strict=True):
            next_value = 0.0
            if cell != ENDED:
                next_value = (
                    q_values[cell].max() if followed is None else q_values[cell] @ followed[cell]
                )
            self._updates[pair] += 1
            step_size = float(self._updates[pair]) ** -self._step_exponent
            flat[pair] += step_size * (reward + self._discount * next_value - flat[pair])


class QLearning(TabularMethod):
    saved = entries("table")

    def setup(self) -> None:
        super().setup()
        settings = self.settings.tabular
        initial = np.full(self.shape, settings.initial_value)
        self.table = QTable(initial, self.discount, settings.step_exponent)

    def explore(self) -> tuple[TablePolicy, Exploration]:
        return self.epsilon_greedy(self.q_values())

    def observe(self, steps: Steps) -> None:
        followed = None
        if self.settings.tabular.backup == "td":
            best, epsilon = (
                are_best(self.q_values()),
                self.settings.learner.epsilon_after(self.steps),
            )
            greedy = best / best.sum(axis=1, keepdims=True)
            followed = (1 - epsilon) * greedy + epsilon / len(self.choices)
        self.table.update(steps, followed)

    def q_values(self) -> Array:
        return self.table.q_values
