"""Small networks on one flat parameter vector, so that Adam and target updates are a few calls."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.policies.mlp import initial_parameters


class Mlp:
    """ReLU networks of one shape, run together: (batch, inputs) to (members, batch, outputs)."""

    def __init__(self, sizes: Sequence[int], flat: Tensor, *, normalised: bool = False) -> None:
        """`flat` is (members, parameters), each row laid out as `MlpPolicy` has it."""
        self.sizes, self.flat, self.normalised = list(sizes), flat, normalised
        shapes = [(rows, width) for inputs, width in pairwise(sizes) for rows in (inputs, 1)]
        parts = flat.split_with_sizes([rows * width for rows, width in shapes], dim=1)
        self.parameters = [
            part.view(len(flat), *shape).detach().requires_grad_()
            for part, shape in zip(parts, shapes, strict=True)
        ]

    @classmethod
    def initialise(
        cls,
        sizes: Sequence[int],
        members: int,
        random: np.random.Generator,
        *,
        normalised: bool = False,
    ) -> "Mlp":
        return cls(
            sizes, as_tensor(initial_parameters(sizes, members, random)), normalised=normalised
        )

    def __call__(self, inputs: Tensor) -> Tensor:
        units = inputs.expand(len(self.flat), -1, -1)
        for layer in range(0, len(self.parameters), 2):
            if layer:
                if self.normalised:
                    units = torch.nn.functional.layer_norm(units, units.shape[-1:])
                units = units.relu_()
            units = torch.baddbmm(self.parameters[layer + 1], units, self.parameters[layer])
        return units

    def copy(self) -> "Mlp":
        return Mlp(self.sizes, self.flat.clone(), normalised=self.normalised)

    def follow(self, other: "Mlp", rate: float) -> None:
        """Move this share of the way to another network."""
        self.flat.lerp_(other.flat, rate)

    def gradient(self, loss: Tensor) -> Tensor:
        """The loss's gradient, shaped like `flat`."""
        parts = torch.autograd.grad(loss, self.parameters)
        return torch.cat([part.flatten(1) for part in parts], dim=1)


def as_tensor(array: Array) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.float32))


def use_one_thread() -> None:
    """One thread is as fast on these sizes, stays fast on a busy machine, and repeats exactly."""
    torch.set_num_threads(1)
