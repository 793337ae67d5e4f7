"""A whole network as one PyTorch operation on the CPU.

On small networks PyTorch spends more time between its operations than in them. Here each pass is
one compiled call, and each layer is one matrix product and one sweep over its units.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import summing_kernel

NORM_EPSILON = 1e-5  # PyTorch's
ZERO = np.float32(0)
NOTHING = np.empty((0, 0), np.float32)


class FusedMlp(torch.autograd.Function):
    """From (batch, inputs) and (members, parameters) to (members, batch, outputs)."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, flat: Tensor, sizes: Array, normalised: bool) -> Tensor:
        rows = inputs.detach().contiguous().numpy()
        weights = flat.detach().numpy()
        widths = sizes[1:]
        hidden = np.empty((len(weights), len(widths) - 1, 3, len(rows) * widths.max()), np.float32)
        outputs = np.empty((len(weights), len(rows), widths[-1]), np.float32)
        ctx.saved = sizes, normalised, weights, rows, hidden
        _forward(sizes, normalised, weights, rows, hidden, outputs)
        return torch.from_numpy(outputs)

    @staticmethod
    def backward(ctx: Any, error: Tensor) -> tuple[Tensor | None, ...]:
        sizes, normalised, weights, rows, hidden = ctx.saved
        wanted = ctx.needs_input_grad[:2]
        gradients = [
            np.empty_like(like) if is_wanted else NOTHING
            for like, is_wanted in zip((rows, weights), wanted, strict=True)
        ]
        scratch = np.empty((2, max(hidden.shape[-1], rows.size)), np.float32)
        errors, (of_rows, of_weights) = error.contiguous().numpy(), gradients
        _backward(sizes, normalised, weights, rows, hidden, errors, of_rows, of_weights, scratch)
        return (
            *(None if each is NOTHING else torch.from_numpy(each) for each in gradients),
            None,
            None,
        )


@summing_kernel
def _forward(
    sizes: Array, normalised: bool, flat: Array, inputs: Array, hidden: Array, outputs: Array
) -> None:
    """For each layer, `hidden` keeps the units, the normalised sums and each row's 1 / std."""
    batch, last = len(inputs), len(sizes) - 2
    for member in range(len(flat)):
        below, start = inputs, 0
        for layer in range(last + 1):
            count, width = sizes[layer], sizes[layer + 1]
            end = start + count * width
            if layer == last:
                above = outputs[member]
            else:
                above = hidden[member, layer, 0, : batch * width].reshape(batch, width)
            np.dot(below, flat[member, start:end].reshape(count, width), above)
            biases = flat[member, end : end + width]
            for row in range(batch):
                units = above[row]
                if layer == last:
                    for unit in range(width):
                        units[unit] += biases[unit]
                elif normalised:
                    total = square = ZERO
                    for unit in range(width):
                        total += units[unit] + biases[unit]
                    mean = np.float32(total / width)
                    for unit in range(width):
                        centred = units[unit] + biases[unit] - mean
                        square += centred * centred
                    factor = np.float32(1 / np.sqrt(square / width + NORM_EPSILON))
                    hidden[member, layer, 2, row] = factor
                    sums = hidden[member, layer, 1, row * width :]
                    for unit in range(width):
                        value = (units[unit] + biases[unit] - mean) * factor
                        sums[unit], units[unit] = value, ZERO if value < 0 else value
                else:
                    for unit in range(width):
                        value = units[unit] + biases[unit]
                        units[unit] = ZERO if value < 0 else value
            below, start = above, end + width


@summing_kernel
def _backward(
    sizes: Array,
    normalised: bool,
    flat: Array,
    inputs: Array,
    hidden: Array,
    errors: Array,
    input_gradient: Array,
    gradient: Array,
    scratch: Array,
) -> None:
    """Writes those of the two gradients that are not empty."""
    batch = len(inputs)
    for member in range(len(flat)):
        error, stop = errors[member], flat.shape[1]
        for layer in range(len(sizes) - 2, -1, -1):
            count, width = sizes[layer], sizes[layer + 1]
            end = stop - width
            start = stop = end - count * width
            if layer:
                below = hidden[member, layer - 1, 0, : batch * count].reshape(batch, count)
            else:
                below = inputs
            if len(gradient):
                np.dot(below.T, error, gradient[member, start:end].reshape(count, width))
                biases = gradient[member, end : end + width]
                for unit in range(width):
                    biases[unit] = 0
                for row in range(batch):
                    for unit in range(width):
                        biases[unit] += error[row, unit]
            if not (layer or len(input_gradient)):
                break
            passed = scratch[layer % 2, : batch * count].reshape(batch, count)
            np.dot(error, flat[member, start:end].reshape(count, width).T, passed)
            error = passed
            for row in range(batch):
                slopes, units = error[row], below[row]
                if not layer:
                    for unit in range(count):
                        earlier = input_gradient[row, unit] if member else ZERO
                        input_gradient[row, unit] = earlier + slopes[unit]
                    continue
                for unit in range(count):
                    slopes[unit] = slopes[unit] if units[unit] > 0 else ZERO
                if normalised:
                    total = along = ZERO
                    for unit in range(count):
                        total += slopes[unit]
                        along += slopes[unit] * units[unit]
                    mean, along = np.float32(total / count), np.float32(along / count)
                    factor = hidden[member, layer - 1, 2, row]
                    sums = hidden[member, layer - 1, 1, row * count :]
                    for unit in range(count):
                        slopes[unit] = factor * (slopes[unit] - mean - sums[unit] * along)
