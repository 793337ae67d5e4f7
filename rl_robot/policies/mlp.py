"""The neural policy, and its one forward pass without PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, TypeVar

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import kernel
from rl_robot.policies.interface import Act, ArrayFields

Flat = TypeVar("Flat", bound=Any)  # an array or a tensor


@dataclass(frozen=True, eq=False)
class MlpPolicy(ArrayFields):
    """ReLU layers on normalised observations. An action is the tanh of the first outputs.

    A stochastic policy has as many outputs again: its log standard deviations before the tanh.
    """

    sizes: Array  # (layers + 1,), from observation to output
    parameters: Array  # flat float32: each layer's (inputs, outputs) weights, then its biases
    mean: Array  # (observation size,) float32
    scale: Array  # likewise; the network sees (observation - mean) * scale
    action_size: int

    kind: ClassVar[str] = "mlp"

    def __post_init__(self) -> None:
        """The kernel trusts these shapes."""
        sizes, floats = self.sizes, (self.parameters, self.mean, self.scale)
        if sizes.dtype != np.int64 or sizes.ndim != 1 or len(sizes) < 2 or sizes.min() < 1:
            raise ValueError("its layer sizes are wrong")
        count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes.tolist()))
        shapes = [(count,), (sizes[0],), (sizes[0],)]
        if [array.shape for array in floats] != shapes or not 0 < self.action_size <= sizes[-1]:
            raise ValueError("its arrays do not fit its layer sizes")
        if not all(array.dtype == np.float32 and np.isfinite(array).all() for array in floats):
            raise ValueError("its weights are not all finite float32 numbers")

    @property
    def observation_size(self) -> int:
        return len(self.mean)

    def start(self) -> Act:
        return self.act

    def layers(self) -> list[Array]:
        return split_layers(self.sizes, self.parameters)

    def act(self, observations: Array) -> Array:
        """The action for one observation, or for each of a batch."""
        return np.asarray(np.tanh(self.outputs(observations)[..., : self.action_size]))

    def outputs(self, observations: Array) -> Array:
        observations = np.ascontiguousarray(observations, np.float32)
        if observations.shape[-1] != len(self.mean):
            raise ValueError(
                f"An observation has {len(self.mean)} entries, not {observations.shape}."
            )
        sizes = self.sizes.tolist()
        outputs = np.empty((*observations.shape[:-1], sizes[-1]), np.float32)
        units = np.empty((2, max(sizes)), np.float32)
        rows = observations.reshape(-1, sizes[0]), outputs.reshape(-1, sizes[-1])
        forward(self.sizes, self.parameters, self.mean, self.scale, *rows, units)
        return outputs


def split_layers(sizes: Array, flat: Flat) -> list[Flat]:
    """Views of (..., parameters), each (..., inputs + 1, outputs) with the biases last."""
    layers, end = [], 0
    for inputs, width in pairwise(sizes.tolist()):
        start, end = end, end + (inputs + 1) * width
        layers.append(flat[..., start:end].reshape(*flat.shape[:-1], inputs + 1, width))
    return layers


def initial_parameters(sizes: Sequence[int], count: int, random: np.random.Generator) -> Array:
    """For `count` networks: uniform within 1/sqrt(inputs), as in PyTorch's linear layer."""
    layers = [
        random.uniform(-1, 1, (count, (inputs + 1) * width)) / np.sqrt(inputs)
        for inputs, width in pairwise(sizes)
    ]
    return np.hstack(layers).astype(np.float32)


def fit_normaliser(observations: Array, least_std: Array | float) -> tuple[Array, Array]:
    """A policy's `mean` and `scale`."""
    std = np.maximum(observations.std(axis=0), least_std)
    return observations.mean(axis=0).astype(np.float32), (1 / std).astype(np.float32)


@kernel
def forward(
    sizes: Array,
    parameters: Array,
    mean: Array,
    scale: Array,
    observations: Array,
    outputs: Array,
    units: Array,
) -> None:
    """Write a row of `outputs` for each observation. `units` is scratch: (2, widest layer)."""
    layers = len(sizes) - 1
    for row in range(len(observations)):
        for unit in range(sizes[0]):
            units[0, unit] = (observations[row, unit] - mean[unit]) * scale[unit]
        start = 0
        for layer in range(layers):
            inputs, width = sizes[layer], sizes[layer + 1]
            below = units[layer % 2]
            above = outputs[row] if layer == layers - 1 else units[1 - layer % 2]
            biases = parameters[start + inputs * width :]
            for unit in range(width):
                above[unit] = biases[unit]
            for source in range(inputs):
                value = below[source]
                if layer == 0 or not value <= 0:  # the ReLU, written so that NaN passes on
                    weights = parameters[start + source * width :]
                    for unit in range(width):
                        above[unit] += value * weights[unit]
            start += (inputs + 1) * width
