"""TD3 (Fujimoto, van Hoof and Meger, 2018): smoothed targets and a delayed, deterministic actor.

With one critic, no smoothing and no delay it is DDPG.
"""

import numpy as np
import torch
from torch import Tensor

from rl_robot.methods.actor_critic.learner import ActorCritic, q_outputs
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.settings import LearnerSettings
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.replay.experience import Batch

NOISE_CLIP = 2.5  # standard deviations


class Td3(ActorCritic):
    def __init__(
        self,
        observation_size: int,
        action_size: int,
        settings: LearnerSettings,
        random: np.random.Generator,
    ) -> None:
        super().__init__(observation_size, action_size, settings, random)
        self.target_actor = self.actor.copy()

    def adopt(self, policy: MlpPolicy) -> None:
        super().adopt(policy)
        self.target_actor.follow(self.actor, 1.0)

    def future(self, critics: Mlp, seen: Tensor) -> tuple[Tensor, None]:
        with torch.no_grad():
            actions = self.target_actor(seen)[0].tanh()
            if self.settings.target_noise:
                noise = self.noise(actions).clamp(-NOISE_CLIP, NOISE_CLIP)
                actions = actions.add(noise, alpha=self.settings.target_noise).clamp(-1, 1)
        return self.pessimistic(q_outputs(critics, seen, actions)), None

    def update_actor(self, seen: Tensor, batch: Batch) -> None:
        if self.updates % self.settings.policy_delay == 0:
            self.actor_optimiser.descend(self.actor_loss(seen, batch))
            self.target_actor.follow(self.actor, self.settings.target_rate)

    def actor_loss(self, seen: Tensor, batch: Batch) -> Tensor:
        return -self.values(seen, self.actor(seen)[0].tanh()).mean()
