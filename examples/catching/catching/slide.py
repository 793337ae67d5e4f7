"""A Gymnasium task with no arm: push a sliding block to the origin, and keep it there."""

from typing import Any

import gymnasium
import numpy as np

STEP = 0.2  # s


class Slide(gymnasium.Env[np.ndarray, np.ndarray]):
    """An observation is the block's position and velocity. The action is its acceleration."""

    max_episode_steps = 25

    def __init__(self, farthest: float = 1.0) -> None:
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,), np.float32)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,), np.float32)
        self._farthest = farthest

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._position, self._velocity = self._farthest * self.np_random.uniform(-1, 1), 0.0
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self._velocity += STEP * float(np.clip(action[0], -1, 1))
        self._position += STEP * self._velocity
        return self._observe(), -abs(self._position), False, False, {}

    def _observe(self) -> np.ndarray:
        return np.array([self._position, self._velocity], np.float32)
