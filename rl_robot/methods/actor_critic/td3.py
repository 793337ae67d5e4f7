"""TD3 (Fujimoto, van Hoof and Meger, 2018): smoothed targets and a delayed, deterministic actor."""

from functools import cached_property

from torch import Tensor

from rl_robot.methods.actor_critic.learner import ActorCritic, q_values
from rl_robot.methods.networks import Mlp

NOISE_CLIP = 2.5  # standard deviations


class Td3(ActorCritic):
    @cached_property
    def target_actor(self) -> Mlp:
        """Copied at first use, so that it includes any pre-training."""
        return self.actor.copy()

    def next_values(self, observations: Tensor) -> Tensor:
        actions = self.target_actor(observations)[0].tanh()
        noise = self.settings.target_noise * self.noise(actions).clamp(-NOISE_CLIP, NOISE_CLIP)
        return q_values(self.target_critics, observations, (actions + noise).clamp(-1, 1)).amin(0)

    def update_actor(self, observations: Tensor, replayed_actions: Tensor) -> None:
        if self.updates % self.settings.policy_delay == 0:
            loss = self.actor_loss(observations, replayed_actions)
            self.actor_optimiser.descend(loss)
            self.target_actor.follow(self.actor, self.settings.target_rate)

    def actor_loss(self, observations: Tensor, replayed_actions: Tensor) -> Tensor:
        return -q_values(self.critics, observations, self.actor(observations)[0].tanh()).mean()
