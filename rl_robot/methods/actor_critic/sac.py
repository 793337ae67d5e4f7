"""SAC (Haarnoja and others, 2018): a squashed Gaussian actor with a tuned entropy bonus."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rl_robot.methods.actor_critic.learner import ActorCritic, q_values
from rl_robot.methods.adam import Adam
from rl_robot.methods.networks import Mlp
from rl_robot.policies.exploration import LOG_STD_RANGE, Exploration


class Gaussian(NamedTuple):
    """A batch of them, each with independent entries."""

    mean: Tensor
    log_std: Tensor

    def sample(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self.mean, self.log_std.exp(), noise)

    def divergence(self, other: "Gaussian") -> Tensor:
        """(batch,): Kullback and Leibler's, of `other` from this one."""
        log_ratio = self.log_std - other.log_std
        distance = (self.mean - other.mean) / other.log_std.exp()
        return (((2 * log_ratio).exp() + distance.square() - 1) / 2 - log_ratio).sum(dim=1)


def gaussian_of(network: Mlp, inputs: Tensor) -> Gaussian:
    mean, log_std = network(inputs)[0].chunk(2, dim=1)
    return Gaussian(mean, log_std.clamp(*LOG_STD_RANGE))


class Sac(ActorCritic):
    outputs_per_action = 2

    @cached_property
    def log_temperature(self) -> Adam:
        start = np.log([self.settings.temperature], dtype=np.float32)
        return Adam(start, self.settings.actor_learning_rate)

    @cached_property
    def target_penalty(self) -> float:
        """The temperature holds the mean penalty here: an entropy of minus the action size."""
        return self.action_size

    def penalised_actions(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Sampled actions, and their (batch,) penalties, which are their log-probabilities."""
        gaussian = gaussian_of(self.actor, observations)
        noise = self.noise(gaussian.mean)
        raw = gaussian.sample(noise)
        # log(1 - tanh²), in a form that stays finite.
        log_slope = 2 * (math.log(2) - raw - torch.nn.functional.softplus(-2 * raw))
        log_density = -0.5 * (noise * noise + math.log(2 * math.pi)) - gaussian.log_std - log_slope
        return raw.tanh(), log_density.sum(dim=1)

    def next_values(self, observations: Tensor) -> Tensor:
        return self._soft_values(observations, is_target=True)[0]

    def update_actor(self, observations: Tensor, replayed_actions: Tensor) -> None:
        values, penalties = self._soft_values(observations, is_target=False)
        self.actor_optimiser.descend(-values.mean())
        self.log_temperature.step(self.target_penalty - penalties.detach().mean(0, True).numpy())

    def exploration(self) -> Exploration:
        return Exploration("own", correlation=self.settings.noise_correlation)

    def _soft_values(self, observations: Tensor, *, is_target: bool) -> tuple[Tensor, Tensor]:
        actions, penalties = self.penalised_actions(observations)
        critics = self.target_critics if is_target else self.critics
        values = q_values(critics, observations, actions).amin(0)
        return values.sub(penalties, alpha=math.exp(self.log_temperature.values[0])), penalties
