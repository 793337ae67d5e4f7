"""SAC (Haarnoja and others, 2018): a squashed Gaussian actor with a tuned entropy bonus."""

import math
from functools import cached_property

import torch
from torch import Tensor

from rl_robot.methods.actor_critic.learner import ActorCritic, q_values
from rl_robot.methods.adam import Adam
from rl_robot.policies.exploration import LOG_STD_RANGE, Exploration


class Sac(ActorCritic):
    outputs_per_action = 2

    @cached_property
    def log_temperature(self) -> Adam:
        start = torch.tensor(math.log(self.settings.temperature))
        return Adam(start, self.settings.actor_learning_rate)

    def sample(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Actions, and their (batch,) log-probabilities."""
        mean, log_std = self.actor(observations)[0].chunk(2, dim=1)
        log_std, noise = log_std.clamp(*LOG_STD_RANGE), self.noise(mean)
        raw = torch.addcmul(mean, log_std.exp(), noise)
        # log(1 - tanh²), in a form that stays finite.
        log_slope = 2 * (math.log(2) - raw - torch.nn.functional.softplus(-2 * raw))
        log_density = -0.5 * (noise * noise + math.log(2 * math.pi)) - log_std - log_slope
        return raw.tanh(), log_density.sum(dim=1)

    def next_values(self, observations: Tensor) -> Tensor:
        return self._soft_values(observations, is_target=True)[0]

    def update_actor(self, observations: Tensor, replayed_actions: Tensor) -> None:
        values, log_probabilities = self._soft_values(observations, is_target=False)
        self.actor_optimiser.step(self.actor.gradient(-values.mean()))
        # The entropy's excess over its target, which is minus the action size.
        self.log_temperature.step(self.action_size - log_probabilities.detach().mean())

    def exploration(self) -> Exploration:
        return Exploration("own", correlation=self.settings.noise_correlation)

    def _soft_values(self, observations: Tensor, *, is_target: bool) -> tuple[Tensor, Tensor]:
        actions, log_probabilities = self.sample(observations)
        critics = self.target_critics if is_target else self.critics
        values = q_values(critics, observations, actions).amin(0)
        return values - self.log_temperature.values.exp() * log_probabilities, log_probabilities
