"""How an actor departs from its policy to collect experience."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.methods.settings import LearnerSettings
from rl_robot.policies.discrete import DiscretePolicy
from rl_robot.policies.interface import Act, Policy
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.policies.recurrent import RecurrentPolicy
from rl_robot.policies.skills import SkillPolicy

LOG_STD_RANGE = (-5.0, 2.0)
USUAL_CORRELATION = 0.85  # DDPG's, for `ou` without a `noise_correlation`
FLATTENING = 0.85  # tanh of this times a standard normal is nearly uniform
WHITE_BLOCK, COLOURED_BLOCK = 64, 1024  # steps of noise drawn at a time

Kind = Literal["none", "uniform", "gaussian", "own", "epsilon"]


@dataclass(frozen=True)
class Exploration:
    """`gaussian` adds noise of size `scale`, and `epsilon` acts at random with that probability.

    `own` samples a stochastic policy. Skills are drawn in this way, and their actions are not.
    """

    kind: Kind
    scale: float = 0.0
    correlation: float = 0.0  # between steps, which makes the noise Ornstein-Uhlenbeck
    exponent: float = 0.0  # of the noise's colour; 1 is pink

    @classmethod
    def coloured(cls, kind: Kind, settings: LearnerSettings) -> "Exploration":
        """With the size and colour that the settings ask for."""
        name = settings.exploration
        correlation = settings.noise_correlation or USUAL_CORRELATION * (name == "ou")
        exponent = {"pink": 1.0, "coloured": settings.noise_exponent}.get(name, 0.0)
        return cls(kind, settings.exploration_noise, correlation, exponent)

    def start(self, policy: Policy, random: np.random.Generator, drawn: list[Array]) -> Act:
        """Begin an episode. `drawn` gets each skill, or each Gaussian sample before its tanh."""
        if self.kind == "none":
            return policy.start()
        if isinstance(policy, RecurrentPolicy):
            return policy.start(self.start(policy.head, random, drawn))
        if isinstance(policy, SkillPolicy) and self.kind == "own":
            return policy.start(self.start(policy.selector, random, drawn))
        usual, size = policy.start(), policy.action_size
        noise = noise_stream(size, self.correlation, self.exponent, random)
        choices = getattr(policy, "choices", None)  # of a policy that picks among actions

        def uniform(_: Array) -> Array:
            if choices is not None:
                return np.asarray(choices[int(random.random() * len(choices))])
            return np.asarray(np.tanh(FLATTENING * next(noise)))

        def epsilon(observation: Array) -> Array:
            greedy = usual(observation)  # in any case, since the policy may count steps
            return uniform(observation) if random.random() < self.scale else greedy

        def gaussian(observation: Array) -> Array:
            return np.asarray((usual(observation) + self.scale * next(noise)).clip(-1, 1))

        def own(observation: Array) -> Array:
            if isinstance(policy, DiscretePolicy):
                logits = policy.scores(observation)
                best = (logits + random.gumbel(size=len(logits))).argmax()
                return np.asarray(policy.choices[best])
            assert isinstance(policy, MlpPolicy)
            outputs = policy.outputs(observation)
            drawn.append(outputs[:size] + np.exp(outputs[size:].clip(*LOG_STD_RANGE)) * next(noise))
            return np.asarray(np.tanh(drawn[-1]))

        return {"uniform": uniform, "epsilon": epsilon, "gaussian": gaussian, "own": own}[self.kind]


def noise_stream(
    size: int, correlation: float, exponent: float, random: np.random.Generator
) -> Iterator[Array]:
    """Standard normal: coloured, or with no `exponent` Ornstein-Uhlenbeck, which may be white."""
    while exponent:
        yield from coloured_noise(COLOURED_BLOCK, size, exponent, random)
    noise, renewal = random.standard_normal(size), math.sqrt(1 - correlation**2)
    while True:
        for fresh in random.standard_normal((WHITE_BLOCK, size)):
            noise = correlation * noise + renewal * fresh if correlation else fresh
            yield noise


def coloured_noise(steps: int, size: int, exponent: float, random: np.random.Generator) -> Array:
    """(steps, size), with the power 1 / frequency^exponent: white noise, filtered by FFT."""
    gains = np.maximum(np.abs(np.fft.fftfreq(steps)), 1 / steps) ** (-exponent / 2)
    gains /= np.sqrt(np.mean(gains**2))
    spectrum = np.fft.fft(random.standard_normal((size, steps))) * gains
    return np.asarray(np.fft.ifft(spectrum).real.T)
