"""Small networks on one flat parameter vector, so that Adam and target updates are a few calls."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import scipy.linalg  # noqa: F401  (the kernels' BLAS, loaded here so that its threads can be limited)
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.methods.adam import Adam
from rl_robot.methods.fused import FusedMlp
from rl_robot.policies.mlp import initial_parameters


class Mlp:
    """ReLU networks of one shape, run together: (batch, inputs) to (members, batch, outputs)."""

    def __init__(self, sizes: Sequence[int], flat: Tensor, *, normalised: bool = False) -> None:
        """`flat` is (members, parameters), each row laid out as `MlpPolicy` has it."""
        self.sizes, self.flat, self.normalised = np.array(sizes), flat, normalised
        self.weights = flat.detach().requires_grad_()  # the same memory, for autograd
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
        return cls(
            sizes, as_tensor(initial_parameters(sizes, members, random)), normalised=normalised
        )

    def __call__(self, inputs: Tensor, *, frozen: bool = False) -> Tensor:
        """`frozen` passes gradients to the inputs alone, which saves a third of the work."""
        flat = self.flat if frozen else self.weights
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

    def copy(self) -> "Mlp":
        return Mlp(self.sizes.tolist(), self.flat.clone(), normalised=self.normalised)

    def follow(self, other: "Mlp", rate: float) -> None:
        """Move this share of the way to another network."""
        self.flat.lerp_(other.flat, rate)

    def gradient(self, loss: Tensor) -> Tensor:
        """The loss's gradient, shaped like `flat`."""
        return torch.autograd.grad(loss, self.weights)[0]


class Optimiser:
    """Adam on one loss for several networks."""

    def __init__(self, learning_rate: float, *networks: Mlp) -> None:
        self.learning_rate, self._weights = learning_rate, [each.weights for each in networks]
        self._adams = [Adam(each.flat.numpy(), learning_rate) for each in networks]

    def descend(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self._weights)
        for adam, gradient in zip(self._adams, gradients, strict=True):
            adam.learning_rate = self.learning_rate
            adam.step(gradient.numpy())


def as_tensor(array: Array) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.float32))


def use_one_thread() -> None:
    """One thread is as fast on these sizes, stays fast on a busy machine, and repeats exactly."""
    torch.set_num_threads(1)
    threadpool_limits(1)
