"""Adam (Kingma and Ba, 2015), for one NumPy array or one tensor."""

import math
from typing import Any


class Adam:
    """Changes `values` in place. `torch.optim` is slow to import, and slower on small networks."""

    def __init__(self, values: Any, learning_rate: float) -> None:
        self.values, self.learning_rate = values, learning_rate
        self._mean, self._square, self._steps = 0 * values, 0 * values, 0

    def step(self, gradient: Any) -> None:
        self._steps += 1
        gradient = gradient + 1e-15  # or dead units' moments decay into slow subnormal numbers
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.001 * (gradient * gradient - self._square)
        spread_bias = math.sqrt(1 - 0.999**self._steps)
        size = self.learning_rate * spread_bias / (1 - 0.9**self._steps)
        self.values -= size * self._mean / (self._square**0.5 + 1e-8 * spread_bias)
