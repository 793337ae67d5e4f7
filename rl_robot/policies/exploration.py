"""Noise for collecting experience."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.policies.interface import Act, Policy
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.policies.skills import SkillPolicy

LOG_STD_RANGE = (-5.0, 2.0)


@dataclass(frozen=True)
class Exploration:
    """`gaussian` adds noise of size `scale`; `own` samples a stochastic policy."""

    kind: Literal["none", "uniform", "gaussian", "own"]
    scale: float = 0.0
    correlation: float = 0.0  # between steps, which makes the noise Ornstein-Uhlenbeck

    def start(self, policy: Policy, random: np.random.Generator, choices: list[Array]) -> Act:
        """Begin an episode. What is drawn and does not show in the actions goes into `choices`."""
        if isinstance(policy, SkillPolicy):
            draw = self.start(policy.selector, random, [])

            def select(observation: Array) -> Array:
                choices.append(draw(observation))
                return choices[-1]

            return policy.start(select)
        size, renewal = policy.action_size, math.sqrt(1 - self.correlation**2)
        noise, usual = random.standard_normal(size), policy.start()

        def act(observation: Array) -> Array:
            nonlocal noise
            if self.kind == "uniform":
                return random.uniform(-1, 1, size)
            noise = self.correlation * noise + renewal * random.standard_normal(size)
            if self.kind == "own" and isinstance(policy, MlpPolicy):
                outputs = policy.outputs(observation)
                spread = np.exp(outputs[size:].clip(*LOG_STD_RANGE))
                return np.asarray(np.tanh(outputs[:size] + spread * noise))
            return np.asarray((usual(observation) + self.scale * noise).clip(-1, 1))

        return usual if self.kind == "none" else act
