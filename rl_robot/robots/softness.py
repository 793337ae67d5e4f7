"""How a soft servo gives way: each joint is a damped spring, which the arm's own motion loads.

A `deflection` holds each joint's shortfall from its command (rad) and the rate of that, in turn.
"""

from itertools import combinations_with_replacement

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout, new_record
from rl_robot.core.errors import InputError
from rl_robot.robots.kinematics import MAX_JOINTS, PER_JOINT
from rl_robot.robots.settings import LOADS, SoftnessSettings

Spring = tuple[float, float]  # its frequency (rad/s) and damping ratio
DEFLECTION = (float, 2 * MAX_JOINTS)
PAIRS = np.array(list(combinations_with_replacement(range(3), 2)))

SOFTNESS = layout(
    joints=int,  # zero for stiff servos
    moving=(int, 3),
    frequency=PER_JOINT,
    damping=PER_JOINT,
    compliance=(float, (MAX_JOINTS, LOADS)),
)


def softness_record(settings: SoftnessSettings, joints: int) -> Record:
    sizes = {len(settings.frequency), len(settings.damping), len(settings.compliance)}
    if sizes == {0}:
        return new_record(SOFTNESS)
    if sizes != {joints} or max(settings.moving_joints) >= joints:
        raise InputError(f"rig.arm.softness: describe {joints} joints, or run `identify` again.")
    values = settings.model_dump(exclude={"moving_joints"})
    return new_record(SOFTNESS, joints=joints, moving=settings.moving_joints, **values)


@kernel
def advance_deflection(
    softness: Record, deflection: Array, before: Array, after: Array, step: float
) -> None:
    """While the command goes from one waypoint to another."""
    for joint in range(softness.joints):
        balance = 0.0
        for index in range(LOADS):
            load = _load(softness.moving[:], before, index)
            load += _load(softness.moving[:], after, index)
            balance += softness.compliance[joint, index] * load / 2
        spring = softness.frequency[joint], softness.damping[joint]
        state = _advance_spring(
            spring, deflection[2 * joint], deflection[2 * joint + 1], balance, step
        )
        deflection[2 * joint], deflection[2 * joint + 1] = state


@kernel
def respond_to_loads(
    moving: Array, spring: Spring, waypoints: Array, step: float, deflections: Array
) -> None:
    """Write (samples, LOADS) of one joint, as if its compliance to each load alone were 1."""
    for index in range(LOADS):
        offset = rate = before = 0.0
        for sample in range(len(waypoints)):
            load = _load(moving, waypoints[sample], index)
            offset, rate = _advance_spring(spring, offset, rate, (before + load) / 2, step)
            deflections[sample, index], before = offset, load


@helper
def _advance_spring(
    spring: Spring, offset: float, rate: float, balance: float, step: float
) -> tuple[float, float]:
    """By the trapezoidal rule. It would rest at `balance` under the step's mean load."""
    frequency, damping = spring
    angle = frequency * step / 2
    mean_rate = rate + angle * frequency * (balance - offset)
    mean_rate /= 1 + angle * (2 * damping + angle)
    return offset + step * mean_rate, 2 * mean_rate - rate


@helper
def apply_deflection(joints: int, commanded: Array, deflection: Array, actual: Array) -> None:
    """Write the first two rows of `actual`: positions and velocities."""
    for joint in range(joints):
        for row in range(2):
            actual[row, joint] = commanded[row, joint] - deflection[2 * joint + row]


@helper
def _load(moving: Array, waypoint: Array, index: int) -> float:
    """The moving joints' accelerations, their speeds, and the products of those speeds."""
    if index < 6:
        return float(waypoint[2 - index // 3, moving[index % 3]])
    first, second = moving[PAIRS[index - 6, 0]], moving[PAIRS[index - 6, 1]]
    return float(waypoint[1, first] * waypoint[1, second])
