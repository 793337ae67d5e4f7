"""A dynamic movement primitive (Ijspeert and others, 2013) for each driven joint.

It never looks at the ball in flight. Before it moves, it reads the string's length. A swing that is
k times as large and lasts √k times as long is the same swing for a string k times as long.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import ClassVar

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.policies.interface import Act
from rl_robot.tasks import observation as index

ACTIONS = index.JOINT_VELOCITY - index.JOINT_OFFSET
SPRING_RATE = 4.0  # rad/s, critically damped
WATCH_TIME = 0.1  # s at rest, in which the tracker measures the string


@dataclass(frozen=True, eq=False)
class PrimitivePolicy:
    """A spring pulls each joint to its goal, and a learned force shapes the way there."""

    weights: Array  # (basis functions, ACTIONS): the force, in shares of the acceleration limit
    goal: Array  # (ACTIONS,) from home (rad)
    duration: Array  # (1,) of the force (s)
    string_length: Array  # (1,) for which all this holds (m)
    period: Array  # (1,) s
    top_speed: Array  # (ACTIONS,) rad/s
    top_acceleration: Array  # (ACTIONS,) rad/s²

    kind: ClassVar[str] = "primitive"
    observation_size = index.OBSERVATION_SIZE
    action_size = ACTIONS

    def __post_init__(self) -> None:
        weights, goal, *positive = arrays = list(self.arrays().values())
        shapes = [weights.shape[1:], goal.shape, *(array.shape for array in positive)]
        if shapes != [(size,) for size in (ACTIONS, ACTIONS, 1, 1, 1, ACTIONS, ACTIONS)]:
            raise ValueError("its arrays have the wrong shapes")
        is_finite = all(np.isfinite(array).all() for array in arrays)
        if not (is_finite and len(weights) > 1 and all(array.min() > 0 for array in positive)):
            raise ValueError("its numbers are out of range")

    def fitted(self, observations: Array, actions: Array) -> "PrimitivePolicy":
        """With the weights that best repeat these steps, which span the duration."""
        basis = self._basis(np.arange(len(actions))[:, None] * self.period)
        forces = actions - self._spring(observations, np.ones(1))
        return replace(self, weights=np.linalg.lstsq(basis, forces, rcond=1e-4)[0])

    def start(self) -> Act:
        size = np.ones(1)

        def act(observation: Array) -> Array:
            nonlocal size
            time = observation[..., index.TIME, None] - WATCH_TIME
            if time.max() < self.period / 2:
                size = observation[..., index.STRING_LENGTH, None] / self.string_length
                size = size.clip(0.5, 2)  # episodes of a batch that are over read zero
            force = self._basis(time / np.sqrt(size)) @ self.weights
            action = force * (time < np.sqrt(size) * self.duration) + self._spring(
                observation, size
            )
            return np.asarray(action.clip(-1, 1) * (time > -self.period / 2))

        return act

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "PrimitivePolicy":
        return cls(*(arrays[field.name] for field in fields(cls)))

    def _basis(self, time: Array) -> Array:
        """Normalised Gaussians, evenly spaced in time."""
        count = len(self.weights)
        place = (time / self.duration).clip(0, 1) * (count - 1)
        heights = np.exp(-((place - np.arange(count)) ** 2))
        return np.asarray(heights / heights.sum(axis=-1, keepdims=True))

    def _spring(self, observation: Array, size: Array) -> Array:
        offset = observation[..., index.JOINT_OFFSET :][..., :ACTIONS] / size
        speed = observation[..., index.JOINT_VELOCITY :][..., :ACTIONS] * self.top_speed
        pull = SPRING_RATE * (SPRING_RATE * (self.goal - offset) - 2 * speed / np.sqrt(size))
        return np.asarray(pull / self.top_acceleration)
