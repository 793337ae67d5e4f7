"""A classifier that tells demonstrated states from others."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from rl_robot.core.state import Saveable, entries
from rl_robot.methods.imitation.settings import ImitationSettings
from rl_robot.methods.parts.device import normal
from rl_robot.methods.parts.learner import Learner
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.parts.optimiser import Optimiser

LAYERS = (64, 64)
LEARNING_RATE = 1e-3


class Discriminator(Saveable):
    """It learns on blurred states, so that it has a slope far from the demonstrations too."""

    saved = entries(network="_network", optimiser="_optimiser")

    def __init__(self, settings: ImitationSettings, learner: Learner) -> None:
        self._network = Mlp.initialise([len(learner.mean), *LAYERS, 1], 1, learner.random)
        self._optimiser = Optimiser(LEARNING_RATE, self._network)
        self._blur, self._random = settings.discriminator_blur, learner.random

    def logits(self, observations: Tensor) -> Tensor:
        """log D - log(1 - D), for normalised observations."""
        return self._network(observations).flatten()

    def update(self, others: Tensor, demos: Tensor) -> None:
        states = torch.cat([others, demos])
        logits = self.logits(states + self._blur * normal(states.shape, self._random))
        labels = (torch.arange(len(states), device=states.device) >= len(others)).float()
        self._optimiser.descend(binary_cross_entropy_with_logits(logits, labels))
