"""A slight shake of the cup, which shows what hangs from it, and on how long a string."""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.fault import Fault
from rl_robot.robots.ball import GRAVITY, swing_period

SIZE = 0.004  # m, along the base's y
CARRIED = 0.3  # the share of the shake from which a point is fixed to the arm
LENGTH_TOLERANCE = 0.03  # m
DOUBT = 4  # standard errors


def shake(times: Array, length: float) -> Array:
    """(times, 3) shifts of the cup."""
    return np.asarray(SIZE * np.sin(_frequency(length) * times)[:, None] * (0, 1, 0))


def check_answer(cups: Array, sightings: Array, length: float, noise: float) -> None:
    """Both arrays have rows of stamp, x, y, z, in the base's frame and the arm's time.

    A marker on the arm moves with the shake. A ball moves against it, less on a longer string.
    """
    frequency, grid = _frequency(length), np.linspace(cups[0, 0], cups[-1, 0], 4 * len(cups))
    probe = np.hanning(len(grid)) * np.exp(1j * frequency * grid)
    cup, ball = (np.interp(grid, rows[:, 0], rows[:, 2]) for rows in (cups, sightings))
    gain = ((ball - ball.mean()) @ probe / ((cup - cup.mean()) @ probe)).real
    if gain > CARRIED:
        raise Fault(
            "Calibration failed: the sensor follows something that is fixed to the arm. "
            "Let the ball hang in its view, and cover other markers."
        )
    error = noise * math.sqrt(3 / len(sightings)) / SIZE
    if gain - DOUBT * error > 1 / (1 - frequency**2 * (length + LENGTH_TOLERANCE) / GRAVITY):
        raise Fault(
            f"Calibration failed: the ball swings as on a string longer than {length:.3f} m, "
            "which would pass for a sensor that sees too low. Measure rig.string_length."
        )


def _frequency(length: float) -> float:
    """Twice the pendulum's, so that averaging over its period removes the shake too (rad/s)."""
    return 4 * math.pi / swing_period(length)
