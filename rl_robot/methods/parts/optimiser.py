"""Adam on one loss, for several networks."""

import torch
from torch import Tensor

from rl_robot.core.state import Saveable, entries
from rl_robot.methods.parts.adam import Adam
from rl_robot.methods.parts.networks import Network


class Optimiser(Saveable):
    """Networks that are None are left out. `largest_norm` clips their joint gradient."""

    saved = entries(moments="_adams")

    def __init__(
        self, learning_rate: float, *networks: Network | None, largest_norm: float = 0
    ) -> None:
        self.learning_rate, self._largest_norm = learning_rate, largest_norm
        self._networks = [each for each in networks if each]
        self._values = [_unwrapped(each.flat) for each in self._networks]
        self._adams = [Adam(each) for each in self._values]

    def descend(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, [each.weights for each in self._networks])
        if self._largest_norm:
            norm = torch.stack([each.norm() for each in gradients]).norm()
            gradients = tuple(each * (self._largest_norm / norm).clamp(max=1) for each in gradients)
        for adam, values, gradient in zip(self._adams, self._values, gradients, strict=True):
            adam.step(values, _unwrapped(gradient), self.learning_rate)


def _unwrapped(tensor: Tensor) -> object:
    return tensor.numpy() if tensor.is_cpu else tensor
