"""A dynamic movement primitive (Ijspeert and others, 2013) for each action.

It never looks at the ball in flight. Before it moves, it reads the length that its task
`scales_with`, if any. Under gravity, a motion that is k times as large and lasts √k times as long
is the same motion for k times that length.
"""

import itertools
import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout, new_record
from rl_robot.core.errors import InputError
from rl_robot.policies.interface import Act, ArrayFields

if TYPE_CHECKING:
    from rl_robot.tasks.rig import Rig

SPRING_RATE = 4.0  # rad/s, critically damped
WATCH_TIME = 0.1  # s at rest, in which the tracker measures the length
BASIS_REACH = 4.5  # spacings, beyond which a Gaussian is too low to show in a float32


@dataclass(frozen=True, eq=False)
class PrimitivePolicy(ArrayFields):
    """A spring pulls each joint to its goal, and a learned force shapes the way there."""

    weights: Array  # (basis functions, actions): the force, in shares of the acceleration limit
    goal: Array  # (actions,) from home (rad)
    reads_length: Array  # (observation size,): true for the entry by which it scales, if any
    length: Array  # (1,) for which all this holds (m)
    duration: Array  # (1,) of the force (s)
    period: Array  # (1,) s
    top_speed: Array  # (actions,) rad/s
    top_acceleration: Array  # (actions,) rad/s²

    kind: ClassVar[str] = "primitive"

    def __post_init__(self) -> None:
        weights, goal, reads_length, *positive = arrays = list(self.arrays().values())
        shapes = [weights.shape[1:], *(array.shape for array in arrays[1:])]
        actions, observed = goal.size, max(reads_length.size, 2 * goal.size)
        if shapes != [(size,) for size in (actions, actions, observed, 1, 1, 1, actions, actions)]:
            raise ValueError("its arrays have the wrong shapes")
        is_finite = all(np.isfinite(array).all() for array in arrays)
        if not (is_finite and len(weights) > 1 and all(array.min() > 0 for array in positive)):
            raise ValueError("its numbers are out of range")

    @property
    def observation_size(self) -> int:
        return len(self.reads_length)

    @property
    def action_size(self) -> int:
        return len(self.goal)

    @classmethod
    def blank(cls, rig: "Rig", steps: int, basis_spacing: float) -> "PrimitivePolicy":
        """One that stays at home. Its force, still zero, lasts this many steps."""
        if rig.task.wait[1]:
            raise InputError(
                f"A movement primitive cannot see when the ball of {rig.settings.task} is "
                "released. Choose another method or search.policy."
            )
        reads_length, name = np.zeros(rig.observation_size, bool), rig.task.scales_with
        if name:
            reads_length[rig.entries[name]] = True
        return cls(
            weights=np.zeros((round(steps * rig.period / basis_spacing) + 2, rig.action_size)),
            goal=np.zeros(rig.action_size),
            reads_length=reads_length,
            length=np.array([rig.record.start[name] if name else 1.0]),
            duration=np.array([steps * rig.period]),
            period=np.array([rig.period]),
            top_speed=rig.record.actions.velocity.copy(),
            top_acceleration=rig.record.actions.acceleration.copy(),
        )

    def fitted(self, observations: Array, actions: Array) -> "PrimitivePolicy":
        """With the weights that best repeat these steps, which span the duration."""
        primitive, units = self.record(), np.eye(len(self.weights))
        shares = np.arange(len(actions)) * self.period / self.duration
        bases = [[_force(units, share, basis) for basis in range(len(units))] for share in shares]
        springs = [
            [_spring(primitive, observation, 1.0, axis) for axis in range(self.action_size)]
            for observation in observations
        ]
        return replace(self, weights=np.linalg.lstsq(bases, actions - springs, rcond=1e-4)[0])

    def start(self) -> Act:
        """Its clock is the number of calls."""
        primitive, weights, scales = self.record(), np.array(self.weights, float), np.ones(1)
        steps = itertools.count()

        def act(observation: Array) -> Array:
            nonlocal scales
            rows = np.array(observation, np.float32).reshape(-1, self.observation_size)
            if len(scales) != len(rows):
                scales = np.ones(len(rows))
            actions = np.empty((len(rows), self.action_size), np.float32)
            move(primitive, weights, next(steps), rows, scales, actions)
            return actions.reshape(*observation.shape[:-1], self.action_size)

        return act

    def record(self) -> Record:
        """All but the weights, for kernels."""
        arrays = {name: each for name, each in self.arrays().items() if name != "weights"}
        shapes = {name: (float, each.shape) for name, each in arrays.items()}
        return new_record(layout(**shapes), **arrays)


@kernel
def move(
    primitive: Record, weights: Array, step: int, observations: Array, scales: Array, actions: Array
) -> None:
    """Write an action for each observation. `scales` remembers how large each row's motion is."""
    time, half_step = step * primitive.period[0] - WATCH_TIME, primitive.period[0] / 2
    for row in range(len(observations)):
        observation, action = observations[row], actions[row]
        if time < half_step:
            scales[row] = 1.0
            for entry in range(len(observation)):
                if primitive.reads_length[entry]:
                    scales[row] = min(max(observation[entry] / primitive.length[0], 0.5), 2.0)
        progress = max(time, 0.0) / math.sqrt(scales[row]) / primitive.duration[0]
        for axis in range(len(action)):
            push = _spring(primitive, observation, scales[row], axis)
            if progress < 1.0:
                push += _force(weights, progress, axis)
            if abs(push) > 1:  # written so that NaN passes on
                push = math.copysign(1.0, push)
            action[axis] = 0.0 if time <= -half_step else push


@helper
def _force(weights: Array, progress: float, axis: int) -> float:
    """The weights' mean under Gaussians that are evenly spaced over a `progress` from 0 to 1."""
    force = total = 0.0
    for basis in range(len(weights)):
        distance = progress * (len(weights) - 1) - basis
        if abs(distance) < BASIS_REACH:
            height = math.exp(-distance * distance)
            force, total = force + height * weights[basis, axis], total + height
    return force / total


@helper
def _spring(primitive: Record, observation: Array, scale: float, axis: int) -> float:
    """An observation begins with the joints' offsets, and then their velocities."""
    gap = primitive.goal[axis] - observation[axis] / scale
    speed = observation[len(primitive.goal) + axis] * primitive.top_speed[axis]
    pull = SPRING_RATE * (SPRING_RATE * gap - 2 * speed / math.sqrt(scale))
    return float(pull / primitive.top_acceleration[axis])
