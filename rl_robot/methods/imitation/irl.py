"""Inverse RL: SAC on a reward that is learned, all along, from a discriminator of states.

It follows the discriminator-actor-critic of Kostrikov and others (2019).
"""

import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.state import entries
from rl_robot.methods.actor_critic.sac import SacMethod
from rl_robot.methods.imitation.discriminator import Discriminator
from rl_robot.methods.parts.device import as_array, as_tensor
from rl_robot.replay.experience import Batch

TOP_VALUE = 10.0  # of staying in demonstrated states for ever; it weighs the reward against entropy


class InverseRl(SacMethod):
    saved = entries("discriminator")

    def setup(self) -> None:
        super().setup()
        self.discriminator = Discriminator(self.settings.imitation, self.learner)

    def update(self, batch: Batch) -> Array:
        """The first half of a batch is the policy's own, and the second is demonstrated."""
        reached = self.learner.normalise(batch.next_observations)
        if self.learner.updates % self.settings.imitation.discriminator_delay == 0:
            self.discriminator.update(*reached.chunk(2))
        returns = as_array(learned_returns(self.discriminator, reached, batch))
        return super().update(batch._replace(returns=returns))


@torch.no_grad()
def learned_returns(discriminator: Discriminator, reached: Tensor, batch: Batch) -> Tensor:
    """The reached state's reward for every step that the discount spans.

    An episode that has ended stays in its last state for ever, so ending neither pays nor costs.
    """
    return TOP_VALUE * discriminator.logits(reached).sigmoid() * as_tensor(1 - batch.discounts)
