"""TD3 (Fujimoto, van Hoof and Meger, 2018): smoothed targets and a delayed, deterministic actor.

With one critic, no smoothing and no delay it is DDPG.
"""

import torch
from torch import Tensor

from rl_robot.core.state import entries
from rl_robot.methods.actor_critic.learner import ActorCritic, q_outputs
from rl_robot.methods.actor_critic.method import ActorCriticMethod
from rl_robot.methods.parts.networks import Mlp
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.replay.experience import Batch

NOISE_CLIP = 2.5  # standard deviations


class Td3(ActorCritic):
    saved = entries("target_actor")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.target_actor = self.actor.copy()

    def adopt(self, policy: MlpPolicy) -> None:
        super().adopt(policy)
        self.target_actor.soft_update(self.actor, 1.0)

    def target_value(self, critics: Mlp, features: Tensor) -> tuple[Tensor, None]:
        with torch.no_grad():
            actions = self.target_actor(features)[0].tanh()
            if self.settings.target_noise:
                noise = self.noise(actions).clamp(-NOISE_CLIP, NOISE_CLIP)
                actions = actions.add(noise, alpha=self.settings.target_noise).clamp(-1, 1)
        return self.min_of_two(q_outputs(critics, features, actions)), None

    def update_actor(self, features: Tensor, batch: Batch) -> None:
        if self.updates % self.settings.policy_delay == 0:
            self.actor_optimiser.descend(self.actor_loss(features, batch))
            self.target_actor.soft_update(self.actor, self.settings.target_rate)

    def actor_loss(self, features: Tensor, batch: Batch) -> Tensor:
        return -self.values(features, self.actor(features)[0].tanh()).mean()


class Td3Method(ActorCriticMethod):
    def make_learner(self) -> Td3:
        return Td3(*self.continuous_sizes(), self.settings.learner, self.random)
