"""What comes before any motion: find the ball, and keep room for the string that it hangs on."""

import math
from collections.abc import Generator

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.vectors import Vector
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, hold
from rl_robot.deploy.station import LEAST_SIGHTINGS, Station
from rl_robot.tasks.ball_in_cup.hanging import (
    LENGTH_RANGE,
    Hanging,
    ball_reach,
    cup_settings,
    judge_hanging,
    watch_time,
)
from rl_robot.tasks.ball_in_cup.settings import BallInCupSettings

GLANCE = 0.2  # s of sightings that may do
SAME_MARKER, SAME_LENGTH = 0.01, 0.002  # m


class Lookout:
    """It remembers from one routine to the next, also over a change of the settings."""

    def __init__(self, station: Station) -> None:
        self._station = station
        self.string_length = 0.0  # m, as last measured; 0 until then
        self.decoy: Vector | None = None  # what the sensor reported with the ball last in the cup

    @property
    def _task(self) -> BallInCupSettings:
        return cup_settings(self._station.rig)

    def find_ball(self, since: float, cup: Array) -> Hanging | None:
        """What the sightings show of the ball, if the cup has stood there since that time."""
        points = self._station.ball.seen_since(since, self._task.sensing.noise)
        if len(points) < LEAST_SIGHTINGS or not np.isfinite(cup).all():
            return None
        hanging = judge_hanging(points - cup, self._task)
        is_decoy = self.decoy and math.dist(np.median(points, axis=0), self.decoy) < SAME_MARKER
        return hanging if hanging.is_swinging or (hanging.is_ball and not is_decoy) else None

    def note_length(self, hanging: Hanging | None) -> None:
        """The newest measurement counts, so a wrong one passes.

        A slack or tangled string hides its length, so it never shortens what is known.
        """
        if hanging is None or not hanging.is_below:
            return
        # Or noise would refuse an arm that the limiter had stopped just short of a box.
        if abs(hanging.length - self.string_length) < SAME_LENGTH + self._task.sensing.noise:
            return
        configured = self._task.rig.string_length
        is_sound = hanging.is_taut and hanging.length >= LENGTH_RANGE[0] * configured
        if is_sound or hanging.length > (self.string_length or configured):
            self.string_length = hanging.length

    def look_for_ball(self, motion: Motion) -> Generator[None, None, Hanging | None]:
        """Holds the arm still for up to one swing of the ball. None if that is not in sight."""
        station, cup = self._station, motion.measured.tool
        since = motion.now - (GLANCE if motion.has_rested else 0)
        while True:
            watched = motion.now - since
            if watched >= watch_time(self._task):
                return self.find_ball(since, cup)
            if watched >= GLANCE - station.rig.period / 2:
                hanging = self.find_ball(max(motion.now - GLANCE - station.ball.delay, since), cup)
                if hanging and hanging.is_taut and not hanging.error:
                    return hanging
            if motion.now - station.ball.heard_at > station.settings.guards.ball_timeout:
                return None
            station.state = "waiting"
            yield from hold(motion, station.rig.period)

    def make_room(self, motion: Motion, length: float) -> None:
        """From now on the limiter allows for a string of this length. Raises if it cannot."""
        parts = self._task.rig
        motion.allow_reach(ball_reach(length, self._task))
        is_longer = motion.rig.record.space.ball_reach > self._station.rig.record.space.ball_reach
        if not is_longer or (room := motion.free_room()) > 0:
            return
        what = "was measured at" if length == self.string_length else "is not measured, and may be"
        raise Fault(
            f"The string {what} {length:.3f} m, not {parts.string_length:.3f} m, so the ball could "
            f"come {math.ceil(-1000 * room)} mm too near the table or a keep-out box. Check the "
            "string and ball_sensor, and start again with the ball hanging in the sensor's view."
        )

    def measure(self, motion: Motion, hanging: Hanging | None) -> None:
        self.note_length(hanging)
        self.make_room(motion, self.string_length)

    def prepare_to_move(self, motion: Motion) -> Move:
        hanging = yield from self.look_for_ball(motion)
        if hanging and hanging.is_above:
            raise Fault(hanging.error)
        self.measure(motion, hanging)
