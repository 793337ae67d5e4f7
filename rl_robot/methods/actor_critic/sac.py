"""SAC (Haarnoja and others, 2018): a squashed Gaussian actor with a tuned entropy bonus."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.state import entries
from rl_robot.methods.actor_critic.learner import ActorCritic, q_outputs
from rl_robot.methods.actor_critic.method import ActorCriticMethod
from rl_robot.methods.parts.adam import Adam
from rl_robot.methods.parts.device import as_array, as_tensor
from rl_robot.methods.parts.distributions import gaussian_of
from rl_robot.methods.parts.networks import Mlp
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.replay.experience import Batch

ADOPTED_STD = 0.15  # before the tanh; a good policy still succeeds with this much noise


class Sac(ActorCritic):
    saved = entries("log_temperature", temperature_moments="_adam")
    outputs_per_action = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self.log_temperature = np.log([self.settings.temperature], dtype=np.float32)
        self._adam = Adam(self.log_temperature)
        self.target_penalty: float = self.action_size  # an entropy of minus the action size

    @property
    def temperature(self) -> float:
        return math.exp(self.log_temperature[0])

    def adopt(self, policy: MlpPolicy) -> None:
        """A deterministic policy gives the means."""
        *hidden, means = policy.layers()
        log_stds = np.zeros_like(means)
        log_stds[-1] = math.log(ADOPTED_STD)
        layers = *hidden, np.hstack([means, log_stds])
        parameters = np.concatenate([layer.ravel() for layer in layers])
        super().adopt(replace(policy, sizes=self.actor.sizes, parameters=parameters))

    def scale_values(self, factor: float) -> None:
        super().scale_values(factor)
        self.log_temperature += math.log(factor)

    def penalised_actions(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Sampled actions, and their (batch,) penalties, which are their log-probabilities."""
        gaussian = gaussian_of(self.actor, features)
        noise = self.random.standard_normal(gaussian.mean.shape, np.float32)
        raw = gaussian.sample(as_tensor(noise))
        # -log(1 - tanh² x) is 2 log cosh x, which `logaddexp` keeps finite.
        fixed = as_tensor(-0.5 * (noise * noise) - 0.5 * math.log(2 * math.pi) - math.log(4))
        log_density = (fixed - gaussian.log_std).add(torch.logaddexp(raw, -raw), alpha=2)
        return raw.tanh(), log_density.sum(dim=1)

    def target_value(self, critics: Mlp, features: Tensor) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            actions, penalties = self.penalised_actions(features)
        return self.min_of_two(q_outputs(critics, features, actions)), penalties * -self.temperature

    def update_actor(self, features: Tensor, batch: Batch) -> None:
        loss, penalties = self.actor_loss(features)
        self.actor_optimiser.descend(loss)
        gradient = self.target_penalty - as_array(penalties).mean(keepdims=True)
        self._adam.step(self.log_temperature, gradient, self.settings.actor_learning_rate)

    def actor_loss(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """With the penalties, which the temperature is tuned on."""
        actions, penalties = self.penalised_actions(features)
        values = self.values(features, actions)
        value = values.mean(0) if len(values) != 2 else torch.minimum(*values.unbind())
        return -value.sub(penalties, alpha=self.temperature).mean(), penalties

    def exploration(self) -> Exploration:
        return Exploration.coloured("own", self.settings)


class SacMethod(ActorCriticMethod):
    def make_learner(self) -> Sac:
        return Sac(*self.continuous_sizes(), self.settings.learner, self.random)
