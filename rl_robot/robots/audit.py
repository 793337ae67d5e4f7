"""Count limit violations of a finished command, in code that shares nothing with the limiter."""

from dataclasses import dataclass

import numpy as np

from rl_robot.core.arrays import Array

SAMPLE_PERIOD = 0.001  # s

# Rows: the value, slope and curvature of each power of u at u = 0, then at u = 1.
_BOUNDARY_CONDITIONS = [
    [1, 0, 0, 0, 0, 0],
    [0, 1, 0, 0, 0, 0],
    [0, 0, 2, 0, 0, 0],
    [1, 1, 1, 1, 1, 1],
    [0, 1, 2, 3, 4, 5],
    [0, 0, 2, 6, 12, 20],
]
_QUINTIC = np.linalg.inv(_BOUNDARY_CONDITIONS)


@dataclass(frozen=True)
class JointLimits:
    """The maker's limits, without margins. Each array is (joints,)."""

    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    jerk: Array
    effort: Array


def interpolate_waypoints(waypoints: Array, period: float) -> Array:
    """Positions at 1 kHz on the quintics that a trajectory controller lays through waypoints.

    `waypoints` is (steps + 1, 3, joints): position, velocity and acceleration every `period`.
    """
    scaled = waypoints * period ** np.arange(3)[:, None]
    coefficients = _QUINTIC @ np.concatenate([scaled[:-1], scaled[1:]], axis=1)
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
    return int(broken.any(axis=1).sum())
