"""Ball sightings, brought into the base's frame and this node's time."""

import math
from collections import deque
from itertools import takewhile

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.vectors import Vector, dot
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.joint_monitor import MAX_CLOCK_LEAD
from rl_robot.deploy.settings import BallSensorSettings
from rl_robot.robots.urdf import rotation_of

MAX_AGE = 0.2  # s from a sighting to its arrival
MISTIMED_RUN = 3  # sightings in a row, since one can be held up
HISTORY = 2000  # sightings


def is_position(raw: Vector) -> bool:
    """Sensors report a hidden ball as NaN, or at their own origin."""
    return any(raw) and math.isfinite(sum(raw))


class BallMonitor:
    def __init__(self, settings: BallSensorSettings, base: str) -> None:
        self._history: deque[tuple[float, bool, Vector]] = deque(maxlen=HISTORY)
        self.calibrate(settings, base)
        self.problem, self._mistimed = "", 0
        self.position: Vector | None = None  # of the last sighting
        self.heard_at = -math.inf  # when it came
        self.moved_at = -math.inf  # when it last differed from the one before
        self.delay = 0.0  # s from sighting to arrival, smoothed

    def calibrate(self, settings: BallSensorSettings, base: str) -> None:
        self._settings, self._frame = settings, settings.frame or base
        matrix = settings.scale * rotation_of(np.array(settings.orientation))
        self._transform = list(zip(matrix.tolist(), settings.position, strict=True))
        self._history.clear()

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
        if self.problem or not is_timely or not is_position(raw):
            return None
        x, y, z = (dot(row, raw) + shift for row, shift in self._transform)
        if now < self.heard_at:  # the clock was set back
            self._history.clear()
        self.heard_at, is_repeat = now, (x, y, z) == self.position
        self._history.append((stamp, is_repeat, (x, y, z)))
        if not is_repeat:
            self.position, self.moved_at = (x, y, z), now
        self.delay += 0.05 * (now - stamp - self.delay)
        return stamp, (x, y, z)

    def seen_since(self, time: float, noise: float) -> Array:
        """(sightings, 3). A sensor with any noise repeats itself only when it is frozen."""
        recent = takewhile(lambda each: each[0] >= time, reversed(self._history))
        points = [point for _, is_repeat, point in recent if not (is_repeat and noise)]
        return np.reshape(points[::-1], (-1, 3))

    def check(self) -> None:
        if self.problem:
            raise Fault(self.problem)
