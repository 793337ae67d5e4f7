"""Small networks on one flat parameter vector, so that Adam and target updates are a few calls."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.state import Saveable, entries
from rl_robot.methods.parts.device import as_array, as_tensor, normal
from rl_robot.methods.parts.fused import FusedMlp
from rl_robot.policies.mlp import initial_parameters, split_layers

FIRST_NOISE = 0.5  # of a noisy weight, over the square root of its layer's inputs


class Network(Saveable):
    """Parameters that an optimiser can change."""

    saved = entries(parameters="flat")

    def __init__(self, flat: Tensor) -> None:
        self.flat = flat
        self.weights = flat.detach().requires_grad_()  # the same memory, for autograd

    def copy(self) -> Self:
        twin = copy.copy(self)
        Network.__init__(twin, self.flat.clone())
        return twin

    def soft_update(self, other: Self, rate: float) -> None:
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

    @staticmethod
    def initialise(
        sizes: Sequence[int], members: int, random: np.random.Generator, *, normalised: bool = False
    ) -> "Mlp":
        flat = as_tensor(initial_parameters(sizes, members, random))
        return Mlp(sizes, flat, normalised=normalised)

    def __call__(self, inputs: Tensor, *, frozen: bool = False) -> Tensor:
        """`frozen` passes gradients to the inputs alone, which saves a third of the work."""
        flat = self._in_effect(self.flat if frozen else self.weights)
        if not self._is_fused:
            return self.layer_by_layer(inputs, flat)
        outputs: Tensor = FusedMlp.apply(inputs, flat, self.sizes, self.normalised)
        return outputs

    def layer_by_layer(self, inputs: Tensor, flat: Tensor) -> Tensor:
        """In PyTorch's own operations, for other devices and for second derivatives."""
        units = inputs.expand(len(flat), -1, -1)
        for layer, rows in enumerate(split_layers(self.sizes, flat)):
            if layer:
                if self.normalised:
                    units = torch.nn.functional.layer_norm(units, units.shape[-1:])
                units = units.relu()
            units = torch.baddbmm(rows[:, -1:], units, rows[:, :-1])
        return units

    def layer(self, number: int) -> Tensor:
        """A (members, inputs + 1, outputs) view, the biases last."""
        return split_layers(self.sizes, self.flat)[number]

    def parameters(self, *, with_noise: bool = False) -> Array:
        """A copy of the first member's, for a policy."""
        return np.array(as_array(self._in_effect(self.flat) if with_noise else self.flat)[0])

    def _in_effect(self, flat: Tensor) -> Tensor:
        return flat


class NoisyMlp(Mlp):
    """Each weight has learned noise, drawn anew for each call (Fortunato and others, 2018).

    The rows of `flat` are the members' means, and then their standard deviations.
    """

    def __init__(self, plain: Mlp, random: np.random.Generator) -> None:
        layers = split_layers(plain.sizes, plain.parameters())
        stds = np.concatenate([np.full(each.size, (len(each) - 1) ** -0.5) for each in layers])
        flat = torch.cat([plain.flat, as_tensor(FIRST_NOISE * stds).expand_as(plain.flat)])
        super().__init__(plain.sizes.tolist(), flat, normalised=plain.normalised)
        self._random = random

    def _in_effect(self, flat: Tensor) -> Tensor:
        means, stds = flat.chunk(2)
        return torch.addcmul(means, stds, normal(means.shape, self._random))


class Memory(Network):
    """A GRU. From (batch, steps * size) windows to the newest observation and the last state."""

    def __init__(self, size: int, units: int, random: np.random.Generator) -> None:
        gates = random.uniform(-1, 1, (size + units + 2, 3 * units)) / units**0.5
        super().__init__(as_tensor(gates))
        self.size, self.units = size, units

    def __call__(self, windows: Tensor) -> Tensor:
        inputs = windows.view(len(windows), -1, self.size)
        layers = self.weights.split_with_sizes([self.size + 1, self.units + 1])  # input's, state's
        gates = [each[:-1].T.contiguous() for each in layers] + [each[-1] for each in layers]
        state = inputs.new_zeros(len(inputs), self.units)
        for observations in inputs.unbind(1):
            state = torch.gru_cell(observations, state, *gates)
        return torch.cat([inputs[:, -1], state], dim=1)
