"""The learning side of `RecurrentPolicy`."""

import numpy as np
import torch
from torch import Tensor

from rl_robot.methods.parts.device import as_tensor
from rl_robot.methods.parts.networks import Network


class Memory(Network):
    """A GRU. From (batch, steps * size) windows to the newest observation and the last state."""

    def __init__(self, size: int, units: int, random: np.random.Generator) -> None:
        super().__init__(
            as_tensor(random.uniform(-1, 1, (size + units + 2, 3 * units)) / units**0.5)
        )
        self.size, self.units = size, units

    def __call__(self, windows: Tensor) -> Tensor:
        inputs = windows.view(len(windows), -1, self.size)
        from_input, from_state = self.weights.split_with_sizes([self.size + 1, self.units + 1])
        gates = (
            from_input[:-1].T.contiguous(),
            from_state[:-1].T.contiguous(),
            from_input[-1],
            from_state[-1],
        )
        state = inputs.new_zeros(len(inputs), self.units)
        for observations in inputs.unbind(1):
            state = torch.gru_cell(observations, state, *gates)
        return torch.cat([inputs[:, -1], state], dim=1)
