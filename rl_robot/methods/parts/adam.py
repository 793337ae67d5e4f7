"""Adam (Kingma and Ba, 2015). `torch.optim` is slow to import, and slower on small networks."""

import math
from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import helper, kernel
from rl_robot.core.state import Saveable, entries

# As float32, which keeps a kernel's arithmetic in that type.
MEAN_RATE, SQUARE_RATE = np.float32(0.1), np.float32(0.001)
LEAST_SLOPE = np.float32(1e-15)  # or dead units' moments decay into slow subnormal numbers


class Adam(Saveable):
    """For a contiguous float32 array, or a tensor on an accelerator."""

    saved = entries(steps="_steps", first_moment="_mean", second_moment="_square")

    def __init__(self, like: Any) -> None:
        self._mean, self._square, self._steps = 0 * like.ravel(), 0 * like.ravel(), 0

    def step(self, values: Any, gradient: Any, learning_rate: float) -> None:
        """Changes `values` in place."""
        self._steps += 1
        correction = math.sqrt(1 - 0.999**self._steps)
        size = learning_rate * correction / (1 - 0.9**self._steps)
        values, slopes, epsilon = values.ravel(), gradient.ravel(), 1e-8 * correction
        if isinstance(values, np.ndarray):
            _step_each(values, slopes, self._mean, self._square, size, epsilon)
        else:
            self._mean, self._square = _moments(self._mean, self._square, slopes)
            values -= size * self._mean / (self._square.sqrt() + epsilon)


@helper
def _moments(mean: Any, square: Any, slope: Any) -> tuple[Any, Any]:
    slope = slope + LEAST_SLOPE
    return mean + (slope - mean) * MEAN_RATE, square + (slope * slope - square) * SQUARE_RATE


@kernel
def _step_each(
    values: Array, slopes: Array, mean: Array, square: Array, size: float, epsilon: float
) -> None:
    for at in range(len(values)):
        mean[at], square[at] = _moments(mean[at], square[at], slopes[at])
        values[at] -= np.float32(size) * mean[at] / (np.sqrt(square[at]) + np.float32(epsilon))
