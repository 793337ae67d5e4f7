"""The one judgement of a hanging ball, for the nodes, the doctor and the import."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.strangers import sighting_noise
from rl_robot.tasks.ball_in_cup.physics import swing_period
from rl_robot.tasks.ball_in_cup.settings import BallInCupSettings
from rl_robot.tasks.rig import Rig

LENGTH_RANGE = (0.75, 1.3)  # shares of the string's length, outside which it will not swing
LENGTH_WARNING, OFFSET_WARNING, OFFSET_LIMIT = 0.02, 0.01, 0.06  # m
LONGEST_WATCH = 1.4  # s
PLUMB = 0.1  # m from the vertical through the cup, and below it, where a still point is the ball
LEAST_SWING = 0.002  # m
SWING_STEPS = 1.5  # a swing spans more steps between sightings than this, and noise half as many
TAUT_SPREAD, TAUT_SHARE = 0.005, 0.8  # most distances lie this near their median (m), plus noise
STRAY = 3  # times as far from the middle as most sightings, where no swing reaches
OUTLIERS = 2  # percent of the sightings, at each end of their range
CALIBRATE = "call policy_node's ~/calibrate"


def cup_settings(rig: Rig) -> BallInCupSettings:
    return cast(BallInCupSettings, rig.settings)


def knot_depth(task: BallInCupSettings) -> float:
    """Below the cup's floor (m)."""
    return task.rig.hanging_depth - task.rig.string_length


def ball_reach(length: float, task: BallInCupSettings) -> float:
    """From the cup's floor to the far side of a ball on a string of this length (m)."""
    return knot_depth(task) + length + task.rig.ball_radius


def watch_time(task: BallInCupSettings) -> float:
    """A whole swing of the ball, whose middle is where it would hang (s)."""
    return min(swing_period(task.rig.string_length), LONGEST_WATCH)


def is_string_length(distance: float, task: BallInCupSettings) -> bool:
    return LENGTH_RANGE[0] <= distance / task.rig.string_length <= LENGTH_RANGE[1]


@dataclass(frozen=True)
class Hanging:
    """Where sightings put the ball, from the knot (m). Messages say what, then the fix."""

    task: BallInCupSettings
    length: float
    height: float
    aside: float  # of the middle of its swing
    is_swinging: bool
    is_taut: bool

    @property
    def is_below(self) -> bool:
        return self.aside < PLUMB and self.height < -PLUMB

    @property
    def is_above(self) -> bool:
        return self.height > LENGTH_RANGE[0] * self.task.rig.string_length

    @property
    def is_ball(self) -> bool:
        """Other markers stand still while the arm does, and a still ball is on the plumb line."""
        return self.is_swinging or self.is_below or (self.is_above and self.aside < PLUMB)

    @property
    def error(self) -> str:
        """What forbids a swing, if anything."""
        if not self.is_ball:
            return (
                f"The sensor reports a still point {self.length:.3f} m from the knot, where "
                "no ball hangs. Take the ball out of the cup and cover other markers. If that "
                f"point is the ball, {CALIBRATE}."
            )
        if self.height > 0:
            return (
                f"The ball is seen {self.height:.3f} m above the cup. The arm must stand upright "
                f"and the ball hang freely. If the sensor's z points down, {CALIBRATE}."
            )
        if not is_string_length(self.length, self.task):
            return self._about_length()
        return self._about_offset() if self.aside > OFFSET_LIMIT else ""

    @property
    def warnings(self) -> list[str]:
        is_other_length = abs(self.length - self.task.rig.string_length) > LENGTH_WARNING
        found = [self._about_length()] if is_other_length else []
        return found + ([self._about_offset()] if self.aside > OFFSET_WARNING else [])

    def _about_length(self) -> str:
        string = self.task.rig.string_length
        cause = "The string is tangled or too short: check" if self.length < string else "Check"
        return (
            f"The ball hangs at {self.length:.3f} m, not {string:.3f} m. "
            f"{cause} rig.string_length and ball_sensor."
        )

    def _about_offset(self) -> str:
        return (
            f"The ball is seen {1000 * self.aside:.0f} mm beside the cup's axis. "
            f"Check ball_sensor, or {CALIBRATE}."
        )


def judge_hanging(offsets: Array, task: BallInCupSettings) -> Hanging:
    """`offsets` are (sightings, 3) from the cup's floor, in the order of their stamps."""
    offsets = np.add(offsets, (0, 0, knot_depth(task)))
    middle = np.median(offsets, axis=0)
    strays = np.linalg.norm(offsets - middle, axis=1)
    spread = np.median(strays)
    offsets = offsets[strays <= STRAY * spread + LEAST_SWING]

    distances = np.linalg.norm(offsets, axis=1)
    length = np.median(distances)
    slack = np.abs(distances - length)
    on_string = offsets[slack <= max(OFFSET_LIMIT, slack.min())]
    ends = np.percentile(on_string[:, :2], [OUTLIERS, 100 - OUTLIERS], axis=0)
    step = np.median(np.linalg.norm(np.diff(offsets, axis=0, prepend=offsets[-1:]), axis=1))
    is_swinging = bool(spread > max(SWING_STEPS * step, LEAST_SWING))
    keeps_length = bool(np.mean(slack < TAUT_SPREAD + 4 * sighting_noise(task)) >= TAUT_SHARE)
    aside, is_taut = math.hypot(*ends.mean(axis=0)), keeps_length or not is_swinging
    return Hanging(task, float(length), float(middle[2]), aside, is_swinging, is_taut)
