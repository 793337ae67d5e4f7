"""Ball sightings, brought into the base's frame and this node's time."""

import math

import numpy as np

from rl_robot.core.deploy_settings import BallSensorSettings
from rl_robot.core.vectors import Vector, dot
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.joint_monitor import MAX_CLOCK_LEAD
from rl_robot.robots.urdf import rotation_of

MAX_AGE = 0.2  # s from a sighting to its arrival
MISTIMED_RUN = 3  # sightings in a row, since one can be held up


class BallMonitor:
    def __init__(self, settings: BallSensorSettings, base: str) -> None:
        self.calibrate(settings, base)
        self.problem, self._mistimed = "", 0
        self.position: Vector | None = None  # of the last sighting
        self.moved_at = -math.inf  # when it last differed from the one before
        self.delay = 0.0  # s from sighting to arrival, smoothed

    def calibrate(self, settings: BallSensorSettings, base: str) -> None:
        self._settings, self._frame = settings, settings.frame or base
        matrix = settings.scale * rotation_of(np.array(settings.orientation))
        self._transform = list(zip(matrix.tolist(), settings.position, strict=True))

    def add(self, frame: str, stamp: float, raw: Vector, now: float) -> tuple[float, Vector] | None:
        """When and where the ball was seen, if the sighting can be used."""
        stamp -= self._settings.delay
        is_timely = -MAX_CLOCK_LEAD <= now - stamp <= MAX_AGE
        self.problem, self._mistimed = "", 0 if is_timely else self._mistimed + 1
        if frame.lstrip("/") != self._frame.lstrip("/"):
            self.problem = (
                f"Sightings come in the unknown frame {frame[:80]!r}, not {self._frame!r}. "
                "Set ball_sensor.frame, or call ~/calibrate."
            )
        elif self._mistimed >= MISTIMED_RUN:
            self.problem = f"Clocks disagree: sightings are stamped {stamp - now:+.3f} s from now."
        if self.problem or not is_timely or not math.isfinite(sum(raw)):
            return None
        x, y, z = (dot(row, raw) + shift for row, shift in self._transform)
        if (x, y, z) != self.position:
            self.position, self.moved_at = (x, y, z), now
        self.delay += 0.05 * (now - stamp - self.delay)
        return stamp, (x, y, z)

    def check(self) -> None:
        if self.problem:
            raise Fault(self.problem)
