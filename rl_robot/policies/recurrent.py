"""A memory: a GRU reads the last few observations, and another policy acts on that."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.policies.discrete import DiscretePolicy
from rl_robot.policies.interface import Act, ArrayFields
from rl_robot.policies.mlp import MlpPolicy

OWN_ARRAYS = ("from_input", "from_state", "window_mean", "window_scale")


@dataclass(frozen=True, eq=False)
class RecurrentPolicy(ArrayFields):
    """The head gets the newest observation, normalised, and the GRU's last state."""

    head: MlpPolicy | DiscretePolicy
    from_input: Array  # (observation size + 1, 3 * units): PyTorch's gates, the biases last
    from_state: Array  # (units + 1, 3 * units)
    window_mean: Array  # (steps, observation size), the oldest first
    window_scale: Array

    kind: ClassVar[str] = "recurrent"

    def __post_init__(self) -> None:
        (steps, size), units = self.window_mean.shape, len(self.from_state) - 1
        wanted = [(size + 1, 3 * units), (units + 1, 3 * units), (steps, size), (steps, size)]
        shapes = [getattr(self, name).shape for name in OWN_ARRAYS]
        if shapes != wanted or self.head.observation_size != size + units or not steps:
            raise ValueError("its memory does not fit its network")

    @property
    def observation_size(self) -> int:
        return int(self.window_mean.shape[1])

    @property
    def action_size(self) -> int:
        return self.head.action_size

    def features(self, windows: Array) -> Array:
        """Of (..., steps, observation size)."""
        inputs, units = (windows - self.window_mean) * self.window_scale, len(self.from_state) - 1
        driven = inputs @ self.from_input[:-1] + self.from_input[-1]
        state = np.zeros((*windows.shape[:-2], units), np.float32)
        for step in range(len(self.window_mean)):
            new, old = driven[..., step, :], state @ self.from_state[:-1] + self.from_state[-1]
            gates = 0.5 + 0.5 * np.tanh(0.5 * (new + old)[..., : 2 * units])
            candidate = np.tanh(new[..., 2 * units :] + gates[..., :units] * old[..., 2 * units :])
            state = candidate + gates[..., units:] * (state - candidate)
        return np.concatenate([inputs[..., -1, :], state], axis=-1)

    def act(self, windows: Array) -> Array:
        """For rows of `with_history`."""
        return self.head.act(self.features(windows.reshape(-1, *self.window_mean.shape)))

    def start(self, head: Act | None = None) -> Act:
        """`head` takes the head's place, for exploring."""
        head, window = head or self.head.act, np.empty(0)

        def act(observation: Array) -> Array:
            nonlocal window
            newest = observation[..., None, :]
            past = (
                window[..., 1:, :] if window.size else newest.repeat(len(self.window_mean) - 1, -2)
            )
            window = np.concatenate([past, newest], axis=-2)
            return head(self.features(window))

        return act

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "RecurrentPolicy":
        head = (DiscretePolicy if "choices" in arrays else MlpPolicy).from_arrays(arrays)
        return cls(head, *(arrays[name] for name in OWN_ARRAYS))
