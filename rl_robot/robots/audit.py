"""Count limit violations of a finished command, in code that shares nothing with the limiter."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from rl_robot.core.arrays import Array

SAMPLE_PERIOD = 0.001  # s


@dataclass(frozen=True)
class JointLimits:
    """The maker's limits, without margins. Each array is (joints,)."""

    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    jerk: Array
    effort: Array
    end_deceleration: Array  # see `urdf.Joint`
    end_offset: Array


@functools.cache
def boundary_polynomial(orders: int) -> Array:
    """From this many derivatives at 0, then as many at 1, to a polynomial's coefficients."""
    powers = range(2 * orders)
    conditions = [
        [math.perm(power, order) * end ** max(power - order, 0) for power in powers]
        for end in (0, 1)
        for order in range(orders)
    ]
    return np.linalg.inv(conditions)


def interpolate_waypoints(waypoints: Array, period: float) -> Array:
    """Positions at 1 kHz on the quintics that a trajectory controller lays through waypoints.

    `waypoints` is (steps + 1, 3, joints): position, velocity and acceleration every `period`.
    """
    scaled = waypoints * period ** np.arange(3)[:, None]
    coefficients = boundary_polynomial(3) @ np.concatenate([scaled[:-1], scaled[1:]], axis=1)
    time = np.arange(0, len(coefficients), SAMPLE_PERIOD / period)  # in steps
    step = np.minimum(time.astype(int), len(coefficients) - 1)
    powers = np.vander(time - step, 6, increasing=True)
    return np.asarray((powers[:, None] @ coefficients[step])[:, 0])


def count_violations(positions: Array, limits: JointLimits) -> int:
    """The samples of a (samples, joints) path at 1 kHz at which any limit is broken."""
    # Comparisons are negated so that NaN counts as broken.
    broken = ~((positions >= limits.lower) & (positions <= limits.upper))
    derivative = positions
    for order, limit in enumerate((limits.velocity, limits.acceleration, limits.jerk), start=1):
        derivative = np.diff(derivative, axis=0) / SAMPLE_PERIOD
        broken[order:] |= ~(np.abs(derivative) <= limit)
    velocities = np.diff(positions, axis=0) / SAMPLE_PERIOD
    room = np.where(velocities > 0, limits.upper - positions[1:], positions[1:] - limits.lower)
    near_ends = np.sqrt(2 * limits.end_deceleration * room.clip(1e-12)) - limits.end_offset
    broken[1:] |= np.abs(velocities) > near_ends.clip(0)
    return int(broken.any(axis=1).sum())
