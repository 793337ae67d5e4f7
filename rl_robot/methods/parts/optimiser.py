"""Adam on one loss, for several networks."""

import torch
from torch import Tensor

from rl_robot.methods.parts.adam import Adam
from rl_robot.methods.parts.networks import Network


class Optimiser:
    """Networks that are None are left out. `largest_norm` clips their joint gradient."""

    def __init__(
        self, learning_rate: float, *networks: Network | None, largest_norm: float = 0
    ) -> None:
        self.learning_rate, self._largest_norm = learning_rate, largest_norm
        self._networks = [each for each in networks if each]
        self._adams = [
            Adam(each.flat.numpy() if each.flat.is_cpu else each.flat, learning_rate)
            for each in self._networks
        ]

    def descend(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, [each.weights for each in self._networks])
        if self._largest_norm:
            norm = torch.stack([each.norm() for each in gradients]).norm()
            gradients = tuple(each * (self._largest_norm / norm).clamp(max=1) for each in gradients)
        for adam, gradient in zip(self._adams, gradients, strict=True):
            adam.learning_rate = self.learning_rate
            adam.step(gradient.numpy() if gradient.is_cpu else gradient)
