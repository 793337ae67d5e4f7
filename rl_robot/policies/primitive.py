"""A dynamic movement primitive (Ijspeert and others, 2013) for each driven joint.

It never looks at the ball in flight. Before it moves, it reads the string's length. A swing that is
k times as large and lasts √k times as long is the same swing for a string k times as long.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout, new_record
from rl_robot.policies.interface import Act

if TYPE_CHECKING:
    from rl_robot.tasks.rig import Rig

ACTIONS, JOINT_OFFSET, JOINT_VELOCITY, STRING_LENGTH, TIME, OBSERVATION_SIZE = 3, 0, 3, 15, 16, 21
SPRING_RATE = 4.0  # rad/s, critically damped
WATCH_TIME = 0.1  # s at rest, in which the tracker measures the string
BASIS_REACH = 4.5  # spacings, beyond which a Gaussian is too low to show in a float32

PRIMITIVE = layout(
    goal=(float, ACTIONS),
    duration=(float, (1,)),
    string_length=(float, (1,)),
    period=(float, (1,)),
    top_speed=(float, ACTIONS),
    top_acceleration=(float, ACTIONS),
)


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
    observation_size = OBSERVATION_SIZE
    action_size = ACTIONS

    def __post_init__(self) -> None:
        weights, goal, *positive = arrays = list(self.arrays().values())
        shapes = [weights.shape[1:], goal.shape, *(array.shape for array in positive)]
        if shapes != [(size,) for size in (ACTIONS, ACTIONS, 1, 1, 1, ACTIONS, ACTIONS)]:
            raise ValueError("its arrays have the wrong shapes")
        is_finite = all(np.isfinite(array).all() for array in arrays)
        if not (is_finite and len(weights) > 1 and all(array.min() > 0 for array in positive)):
            raise ValueError("its numbers are out of range")

    @classmethod
    def blank(cls, rig: "Rig", steps: int, basis_spacing: float) -> "PrimitivePolicy":
        """One that stays at home. Its force, still zero, lasts this many steps."""
        limits, driven = rig.record.limits, rig.action_map.driven
        return cls(
            weights=np.zeros((round(steps * rig.period / basis_spacing) + 2, ACTIONS)),
            goal=np.zeros(ACTIONS),
            duration=np.array([steps * rig.period]),
            string_length=np.array([rig.settings.rig.string_length]),
            period=np.array([rig.period]),
            top_speed=limits.velocity[driven],
            top_acceleration=limits.acceleration[driven],
        )

    def fitted(self, observations: Array, actions: Array) -> "PrimitivePolicy":
        """With the weights that best repeat these steps, which span the duration."""
        primitive, count = self.record(), len(self.weights)
        places = [_place(primitive, step * self.period[0], count) for step in range(len(actions))]
        heights = np.array([[_height(place, basis) for basis in range(count)] for place in places])
        springs = [
            [_spring(primitive, observation, 1.0, axis) for axis in range(ACTIONS)]
            for observation in observations
        ]
        bases = heights / heights.sum(axis=1, keepdims=True)
        return replace(self, weights=np.linalg.lstsq(bases, actions - springs, rcond=1e-4)[0])

    def start(self) -> Act:
        primitive, weights, sizes = self.record(), np.array(self.weights, float), np.ones(1)

        def act(observation: Array) -> Array:
            nonlocal sizes
            rows = np.array(observation, np.float32).reshape(-1, self.observation_size)
            if len(sizes) != len(rows):
                sizes = np.ones(len(rows))
            actions = np.empty((len(rows), ACTIONS), np.float32)
            move(primitive, weights, rows, sizes, actions)
            return actions.reshape(*observation.shape[:-1], ACTIONS)

        return act

    def record(self) -> Record:
        """All but the weights, for kernels."""
        return new_record(
            PRIMITIVE, **{name: getattr(self, name) for name in PRIMITIVE.names or ()}
        )

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "PrimitivePolicy":
        return cls(*(arrays[field.name] for field in fields(cls)))


@kernel
def move(
    primitive: Record, weights: Array, observations: Array, sizes: Array, actions: Array
) -> None:
    """Write an action for each observation. `sizes` remembers how large each row's swing is."""
    for row in range(len(observations)):
        observation, action = observations[row], actions[row]
        time, half_step = observation[TIME] - WATCH_TIME, primitive.period[0] / 2
        if time < half_step:
            size = observation[STRING_LENGTH] / primitive.string_length[0]
            sizes[row] = min(max(size, 0.5), 2.0)
        own_time = time / math.sqrt(sizes[row])
        for axis in range(ACTIONS):
            push = _spring(primitive, observation, sizes[row], axis)
            if own_time < primitive.duration[0]:
                push += _force(weights, _place(primitive, own_time, len(weights)), axis)
            if abs(push) > 1:  # written so that NaN passes on
                push = math.copysign(1.0, push)
            action[axis] = 0.0 if time <= -half_step else push


@helper
def _force(weights: Array, place: float, axis: int) -> float:
    """The weights' mean under Gaussians that are evenly spaced in time."""
    force = total = 0.0
    for basis in range(len(weights)):
        if abs(place - basis) < BASIS_REACH:
            height = _height(place, basis)
            force, total = force + height * weights[basis, axis], total + height
    return force / total


@helper
def _place(primitive: Record, time: float, bases: int) -> float:
    """The time, counted in basis functions."""
    return float(min(max(time / primitive.duration[0], 0.0), 1.0) * (bases - 1))


@helper
def _height(place: float, basis: int) -> float:
    return math.exp(-((place - basis) ** 2))


@helper
def _spring(primitive: Record, observation: Array, size: float, axis: int) -> float:
    gap = primitive.goal[axis] - observation[JOINT_OFFSET + axis] / size
    speed = observation[JOINT_VELOCITY + axis] * primitive.top_speed[axis]
    pull = SPRING_RATE * (SPRING_RATE * gap - 2 * speed / math.sqrt(size))
    return float(pull / primitive.top_acceleration[axis])
