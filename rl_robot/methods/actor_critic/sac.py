"""SAC (Haarnoja and others, 2018): a squashed Gaussian actor with a tuned entropy bonus."""

import math

import numpy as np
import torch
from torch import Tensor

from rl_robot.methods.actor_critic.learner import ActorCritic, q_outputs
from rl_robot.methods.parts.adam import Adam
from rl_robot.methods.parts.device import as_array, as_tensor
from rl_robot.methods.parts.gaussian import gaussian_of
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.settings import LearnerSettings
from rl_robot.policies.exploration import Exploration
from rl_robot.replay.experience import Batch


class Sac(ActorCritic):
    outputs_per_action = 2

    def __init__(
        self,
        observation_size: int,
        action_size: int,
        settings: LearnerSettings,
        random: np.random.Generator,
    ) -> None:
        super().__init__(observation_size, action_size, settings, random)
        start = np.log([settings.temperature], dtype=np.float32)
        self.log_temperature = Adam(start, settings.actor_learning_rate)
        self.target_penalty: float = action_size  # an entropy of minus the action size

    @property
    def temperature(self) -> float:
        return math.exp(self.log_temperature.values[0])

    def scale_values(self, factor: float) -> None:
        super().scale_values(factor)
        self.log_temperature.values += math.log(factor)

    def penalised_actions(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        """Sampled actions, and their (batch,) penalties, which are their log-probabilities."""
        gaussian = gaussian_of(self.actor, seen)
        noise = self.random.standard_normal(gaussian.mean.shape, np.float32)
        raw = gaussian.sample(as_tensor(noise))
        # -log(1 - tanh² x) is 2 log cosh x, which `logaddexp` keeps finite.
        fixed = as_tensor(-0.5 * (noise * noise) - 0.5 * math.log(2 * math.pi) - math.log(4))
        log_density = (fixed - gaussian.log_std).add(torch.logaddexp(raw, -raw), alpha=2)
        return raw.tanh(), log_density.sum(dim=1)

    def future(self, critics: Mlp, seen: Tensor) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            actions, penalties = self.penalised_actions(seen)
        return self.pessimistic(q_outputs(critics, seen, actions)), penalties * -self.temperature

    def update_actor(self, seen: Tensor, batch: Batch) -> None:
        loss, penalties = self.actor_loss(seen)
        self.actor_optimiser.descend(loss)
        self.log_temperature.step(self.target_penalty - as_array(penalties).mean(keepdims=True))

    def actor_loss(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        """With the penalties, which the temperature is tuned on."""
        actions, penalties = self.penalised_actions(seen)
        values = self.values(seen, actions)
        value = values.mean(0) if len(values) != 2 else torch.minimum(*values.unbind())
        return -value.sub(penalties, alpha=self.temperature).mean(), penalties

    def exploration(self) -> Exploration:
        return Exploration.coloured("own", self.settings)
