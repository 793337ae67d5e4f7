"""A bonus where an ensemble of models disagrees about what happens (Pathak and others, 2019)."""

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.state import Saveable, entries
from rl_robot.methods.parts.device import as_array, as_tensor
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.parts.optimiser import Optimiser

MEMBERS, LAYERS, LEARNING_RATE = 4, (64, 64), 1e-3


class Disagreement(Saveable):
    saved = entries(models="_models", optimiser="_optimiser")

    def __init__(
        self, observation_size: int, action_size: int, random: np.random.Generator
    ) -> None:
        sizes = [observation_size + action_size, *LAYERS, observation_size]
        self._models = Mlp.initialise(sizes, MEMBERS, random)
        self._optimiser = Optimiser(LEARNING_RATE, self._models)

    def learn(self, before: Tensor, actions: Array, after: Tensor) -> Array:
        """One step on normalised observations. Returns the bonus of each, one on average."""
        changes = self._models(torch.cat([before, as_tensor(actions)], dim=1))
        self._optimiser.descend((changes - (after - before)).square().mean())
        std = changes.detach().var(dim=0).mean(dim=1).sqrt()
        return as_array(std / (std.mean() + 1e-8))
