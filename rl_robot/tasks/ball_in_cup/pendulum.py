"""The hanging ball in a calibration. A slight shake shows what hangs, and on how long a string."""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.calibration import GRID, Mount
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move
from rl_robot.deploy.strangers import sighting_noise
from rl_robot.tasks.ball_in_cup.hanging import cup_settings
from rl_robot.tasks.ball_in_cup.lookout import Lookout
from rl_robot.tasks.ball_in_cup.physics import swing_period
from rl_robot.tasks.physics import GRAVITY
from rl_robot.tasks.rig import Rig

SIZE = 0.004  # m, along the base's y
CARRIED = 0.3  # the share of the shake from which a point is fixed to the arm
LENGTH_TOLERANCE = 0.03  # m
DOUBT = 4  # standard errors


class Pendulum(Mount):
    """Takes the string's length from the config, and refuses a ball that swings on a longer."""

    advice = "hang freely"

    def __init__(self, rig: Rig, lookout: Lookout) -> None:
        self._lookout, self._noise = lookout, sighting_noise(rig.settings)
        self._length = cup_settings(rig).rig.string_length
        self._depth = cup_settings(rig).rig.hanging_depth
        self.height, self.period = 0.0, swing_period(self._length)
        # Twice the pendulum's, so that averaging over its period removes the shake too (rad/s).
        self._frequency = 4 * math.pi / self.period

    def prepare(self, motion: Motion) -> Move:
        lookout = self._lookout
        lookout.note_length((yield from lookout.look_for_ball(motion)))
        if lookout.string_length > motion.measured.tool[2]:  # under the table: the sensor is wrong
            lookout.string_length = 0.0
        lookout.make_room(motion, lookout.string_length)

    def shake(self, times: Array) -> Array:
        return np.asarray(SIZE * np.sin(self._frequency * times) * (0, 1, 0))

    def ball(self, anchors: Array) -> Array:
        swing_out = np.diff(anchors, 2, axis=0) / (GRID * self._frequency / 2) ** 2 * (1, 1, 0)
        return np.asarray(anchors[1:-1] - swing_out - (0, 0, self._depth))

    def check(self, anchors: Array, sightings: Array) -> None:
        """A marker on the arm moves with the shake. A ball moves against it, less if lower."""
        frequency, length = self._frequency, self._length
        grid = np.linspace(anchors[0, 0], anchors[-1, 0], 4 * len(anchors))
        probe = np.hanning(len(grid)) * np.exp(1j * frequency * grid)
        cup, ball = (np.interp(grid, rows[:, 0], rows[:, 2]) for rows in (anchors, sightings))
        gain = ((ball - ball.mean()) @ probe / ((cup - cup.mean()) @ probe)).real
        if gain > CARRIED:
            raise Fault(
                "Calibration failed: the sensor follows something that is fixed to the arm. "
                "Let the ball hang in its view, and cover other markers."
            )
        error = self._noise * math.sqrt(3 / len(sightings)) / SIZE
        if gain - DOUBT * error > 1 / (1 - frequency**2 * (length + LENGTH_TOLERANCE) / GRAVITY):
            raise Fault(
                f"Calibration failed: the ball swings as on a string longer than {length:.3f} m, "
                "which would pass for a sensor that sees too low. Measure rig.string_length."
            )
