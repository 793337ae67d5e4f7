"""Noise for collecting experience."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.policies.mlp import MlpPolicy

LOG_STD_RANGE = (-5.0, 2.0)


@dataclass(frozen=True)
class Exploration:
    """`gaussian` adds noise of size `scale`; `own` samples a stochastic policy."""

    kind: Literal["uniform", "gaussian", "own"]
    scale: float = 0.0
    correlation: float = 0.0  # between steps, which makes the noise Ornstein-Uhlenbeck

    def start(self, policy: MlpPolicy, random: np.random.Generator) -> Callable[[Array], Array]:
        """A function from observation to action, for one episode."""
        size, renewal = policy.action_size, math.sqrt(1 - self.correlation**2)
        noise = random.standard_normal(size)

        def act(observation: Array) -> Array:
            nonlocal noise
            if self.kind == "uniform":
                return random.uniform(-1, 1, size)
            noise = self.correlation * noise + renewal * random.standard_normal(size)
            if self.kind == "gaussian":
                return np.asarray((policy.act(observation) + self.scale * noise).clip(-1, 1))
            outputs = policy.outputs(observation)
            spread = np.exp(outputs[size:].clip(*LOG_STD_RANGE))
            return np.asarray(np.tanh(outputs[:size] + spread * noise))

        return act
