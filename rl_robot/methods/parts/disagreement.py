"""A bonus where an ensemble of models disagrees about what happens (Pathak and others, 2019)."""

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.methods.parts.device import as_array, as_tensor
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.parts.optimiser import Optimiser

MEMBERS, LAYERS, LEARNING_RATE = 4, (64, 64), 1e-3


class Disagreement:
    def __init__(
        self, observation_size: int, action_size: int, random: np.random.Generator
    ) -> None:
        sizes = [observation_size + action_size, *LAYERS, observation_size]
        self._models = Mlp.initialise(sizes, MEMBERS, random)
        self._optimiser = Optimiser(LEARNING_RATE, self._models)

    def learn(self, seen: Tensor, actions: Array, reached: Tensor) -> Array:
        """One step on normalised observations. Returns the bonus of each, one on average."""
        changes = self._models(torch.cat([seen, as_tensor(actions)], dim=1))
        self._optimiser.descend((changes - (reached - seen)).square().mean())
        spread = changes.detach().var(dim=0).mean(dim=1).sqrt()
        return as_array(spread / (spread.mean() + 1e-8))
