"""Adam (Kingma and Ba, 2015). `torch.optim` is slow to import, and slower on small networks."""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import kernel


class Adam:
    """Changes `values`, a contiguous float32 array, in place."""

    def __init__(self, values: Array, learning_rate: float) -> None:
        self.values, self.learning_rate = values, learning_rate
        self._moments, self._steps = np.zeros((2, values.size), np.float32), 0

    def step(self, gradient: Array) -> None:
        self._steps += 1
        spread_bias = math.sqrt(1 - 0.999**self._steps)
        size = self.learning_rate * spread_bias / (1 - 0.9**self._steps)
        _step(self.values.ravel(), gradient.ravel(), self._moments, size, 1e-8 * spread_bias)


@kernel
def _step(values: Array, gradient: Array, moments: Array, size: float, epsilon: float) -> None:
    mean, square = moments[0], moments[1]
    for index in range(len(values)):
        # Without the small addend, dead units' moments decay into slow subnormal numbers.
        slope = gradient[index] + np.float32(1e-15)
        mean[index] += np.float32(0.1) * (slope - mean[index])
        square[index] += np.float32(0.001) * (slope * slope - square[index])
        spread = np.sqrt(square[index]) + np.float32(epsilon)
        values[index] -= np.float32(size) * mean[index] / spread
