"""TD3 whose actor stays near the replayed actions, as in TD3+BC (Fujimoto and Gu, 2021).

A young critic's gradient is mostly wrong, and would undo a policy that is already good.
"""

from torch import Tensor

from rl_robot.methods.actor_critic.learner import q_values
from rl_robot.methods.actor_critic.td3 import Td3


class AnchoredTd3(Td3):
    def actor_loss(self, observations: Tensor, replayed_actions: Tensor) -> Tensor:
        actions = self.actor(observations)[0].tanh()
        distance = (actions - replayed_actions).square().mean()
        value = q_values(self.critics, observations, actions).mean()
        return self.settings.anchor_weight * distance - value
