"""Small networks on one flat parameter vector, so that Adam and target updates are a few calls."""

import copy
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.methods.parts.device import as_array, as_tensor, normal
from rl_robot.methods.parts.fused import FusedMlp
from rl_robot.policies.mlp import initial_parameters

FIRST_NOISE = 0.5  # of a noisy weight, over the square root of its layer's inputs


class Network:
    """Parameters that an optimiser can change."""

    def __init__(self, flat: Tensor) -> None:
        self.flat = flat
        self.weights = flat.detach().requires_grad_()  # the same memory, for autograd

    def copy(self) -> Self:
        twin = copy.copy(self)
        Network.__init__(twin, self.flat.clone())
        return twin

    def follow(self, other: Self, rate: float) -> None:
        """Move this share of the way to another network."""
        self.flat.lerp_(other.flat, rate)

    def gradient(self, loss: Tensor) -> Tensor:
        """The loss's gradient, shaped like `flat`."""
        return torch.autograd.grad(loss, self.weights)[0]


class Mlp(Network):
    """ReLU networks of one shape, run together: (batch, inputs) to (members, batch, outputs)."""

    def __init__(self, sizes: Sequence[int], flat: Tensor, *, normalised: bool = False) -> None:
        """`flat` is (members, parameters), each row laid out as `MlpPolicy` has it."""
        super().__init__(flat)
        self.sizes, self.normalised = np.array(sizes), normalised
        self._is_fused = flat.is_cpu and flat.dtype == torch.float32

    @classmethod
    def initialise(
        cls,
        sizes: Sequence[int],
        members: int,
        random: np.random.Generator,
        *,
        normalised: bool = False,
    ) -> "Mlp":
        return Mlp(
            sizes, as_tensor(initial_parameters(sizes, members, random)), normalised=normalised
        )

    def __call__(self, inputs: Tensor, *, frozen: bool = False) -> Tensor:
        """`frozen` passes gradients to the inputs alone, which saves a third of the work."""
        flat = self._in_effect(self.flat if frozen else self.weights)
        if not self._is_fused:
            return self.layer_by_layer(inputs, flat)
        outputs: Tensor = FusedMlp.apply(inputs, flat, self.sizes, self.normalised)  # type: ignore[no-untyped-call]
        return outputs

    def layer_by_layer(self, inputs: Tensor, flat: Tensor) -> Tensor:
        """In PyTorch's own operations, for other devices and for second derivatives."""
        shapes = [(count + 1, width) for count, width in pairwise(self.sizes.tolist())]
        parts = flat.split_with_sizes([rows * width for rows, width in shapes], dim=1)
        units = inputs.expand(len(flat), -1, -1)
        for layer, (part, shape) in enumerate(zip(parts, shapes, strict=True)):
            if layer:
                if self.normalised:
                    units = torch.nn.functional.layer_norm(units, units.shape[-1:])
                units = units.relu()
            rows = part.view(len(flat), *shape)
            units = torch.baddbmm(rows[:, -1:], units, rows[:, :-1])
        return units

    def last_layer(self) -> Tensor:
        """A (members, inputs + 1, outputs) view, the biases last."""
        count, width = self.sizes[-2:].tolist()
        return self.flat[:, -(count + 1) * width :].view(-1, count + 1, width)

    def parameters(self, *, with_noise: bool = False) -> Array:
        """A copy of the first member's, for a policy."""
        return np.array(as_array(self._in_effect(self.flat) if with_noise else self.flat)[0])

    def _in_effect(self, flat: Tensor) -> Tensor:
        return flat


class NoisyMlp(Mlp):
    """Each weight has a learned spread, drawn anew for each call (Fortunato and others, 2018).

    The rows of `flat` are the members' means, and then their spreads.
    """

    def __init__(self, plain: Mlp, random: np.random.Generator) -> None:
        layers = pairwise(plain.sizes.tolist())
        spreads = np.concatenate(
            [np.full((count + 1) * width, count**-0.5) for count, width in layers]
        )
        flat = torch.cat([plain.flat, as_tensor(FIRST_NOISE * spreads).expand_as(plain.flat)])
        super().__init__(plain.sizes.tolist(), flat, normalised=plain.normalised)
        self._random = random

    def _in_effect(self, flat: Tensor) -> Tensor:
        means, spreads = flat.chunk(2)
        return torch.addcmul(means, spreads, normal(means.shape, self._random))
