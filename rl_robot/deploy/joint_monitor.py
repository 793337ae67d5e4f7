"""Measured joint positions, matched by name."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import pairwise, takewhile

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.deploy.fault import Fault
from rl_robot.tasks.rig import Rig

MAX_CLOCK_LEAD = 0.025  # s by which a stamp may lie in this node's future
HISTORY_TIME = 0.1  # s
REST_SPEED = 0.05  # rad/s
STILL = 0.001  # rad, within which an encoder's noise stays
STAMP_JITTER = 0.002  # s by which a stamp may precede the one before
LEAP, LEAP_SPEED = 0.02, 7.0  # rad and rad/s, beyond which a change is no real motion


class JointMonitor:
    """Joints may come in any order, among others, and split over several messages."""

    def __init__(self, names: Sequence[str], timeout: float) -> None:
        self.names, self._timeout = list(names), timeout
        self._places = {name: place for place, name in enumerate(names)}
        self._values, self._stamps = [math.nan] * len(names), [-math.inf] * len(names)
        self._history: deque[tuple[float, list[float]]] = deque(maxlen=5000)
        self._changed_at = self._heard_at = -math.inf
        self._still_place = [math.inf] * len(names)
        self.still_since = -math.inf  # when a joint last moved by more than noise
        self.leapt_at = -math.inf  # when a position last changed faster than an arm can move
        self.clock_lead = 0.0  # of the driver's clock over ours, at least (s)

    def add(
        self, names: Sequence[str], positions: Sequence[float], stamp: float, now: float
    ) -> None:
        """Take in a message. Raises if a position is not finite, or the stamps jumped back."""
        values, stamps = self._values, self._stamps
        change, previous = 0.0, -math.inf
        is_ours = is_changed = False
        for name, position in zip(names, positions, strict=False):
            place = self._places.get(name)
            if place is not None:
                change = max(change, abs(position - values[place]))
                previous, is_ours = max(previous, stamps[place]), True
                is_changed |= position != values[place]
                values[place], stamps[place] = position, stamp
                if not math.isfinite(position):
                    raise Fault(f"Joint state of {name} is not finite.")
        if not is_ours:
            return
        self._heard_at, self.clock_lead = now, min(max(stamp - now, 0.0), MAX_CLOCK_LEAD)
        if stamp < previous - STAMP_JITTER:
            self._history.clear()
            self._changed_at = min(self._changed_at, stamp)
            raise Fault(f"Clocks disagree: joint states' stamps jumped {stamp - previous:+.3f} s.")
        if any(abs(a - b) > STILL for a, b in zip(values, self._still_place, strict=True)):
            self._still_place, self.still_since = values.copy(), stamp
        if is_changed:
            self._changed_at = stamp
            self._history.append((self.stamp, values.copy()))
            if change > LEAP + LEAP_SPEED * (stamp - previous):
                self.leapt_at = now

    @property
    def positions(self) -> Array:
        return np.array(self._values)

    @property
    def stamp(self) -> float:
        """Of the oldest joint."""
        return min(self._stamps)

    @property
    def newest_stamp(self) -> float:
        return max(self._stamps)

    @property
    def unchanged_since(self) -> float:
        return self._changed_at

    def speeds(self, joint: int) -> list[float]:
        """A joint's absolute speeds between the recent messages that changed anything."""
        oldest = self.stamp - HISTORY_TIME
        recent = takewhile(lambda sample: sample[0] >= oldest, reversed(self._history))
        return [
            abs(values[joint] - earlier[joint]) / (stamp - before)
            for (stamp, values), (before, earlier) in pairwise(recent)
            if stamp > before
        ]

    def travel(self, duration: float) -> Array:
        """The range that each joint has covered in the last `duration` seconds."""
        oldest = self.stamp - duration
        recent = takewhile(lambda sample: sample[0] >= oldest, reversed(self._history))
        return np.asarray(np.ptp([self._values, *(values for _, values in recent)], axis=0))

    def speeds_since(self, oldest: float) -> tuple[Array, Array]:
        """The stamps of the changes since then and of now, and each joint's speed up to each."""
        recent = dict(sample for sample in self._history if sample[0] >= oldest)
        recent = {oldest: next(iter(recent.values()), self._values)} | recent
        recent[self.stamp + STAMP_JITTER] = self._values
        stamps = np.array(list(recent))
        changes = np.abs(np.diff(list(recent.values()), axis=0))
        return stamps[1:], changes / np.abs(np.diff(stamps))[:, None]

    def is_at_rest(self) -> bool:
        return bool(self.travel(HISTORY_TIME).max() < REST_SPEED * HISTORY_TIME)

    def is_sound(self, now: float) -> bool:
        try:
            self.check(now)
        except Fault:
            return False
        return True

    def check(self, now: float) -> None:
        """Raise unless every joint has a fresh, finite position."""
        for name, value, stamp in zip(self.names, self._values, self._stamps, strict=True):
            if stamp == -math.inf:
                raise Fault(f"Joint {name} is missing from the joint states. Check `driver`.")
            if not math.isfinite(value):
                raise Fault(f"Joint state of {name} is not finite.")
        age = now - self.newest_stamp
        is_arriving = now - self._heard_at < self._timeout / 2
        if age < -MAX_CLOCK_LEAD or (is_arriving and age > self._timeout):
            raise Fault(
                f"Clocks disagree, or stamps are frozen: joint states are stamped {-age:+.3f} s "
                "from this node's time."
            )
        if now - self.stamp > self._timeout:
            oldest = self.names[self._stamps.index(self.stamp)]
            raise Fault(
                f"Joint states are stale: {oldest} has been missing for {now - self.stamp:.2f} s."
            )


def driver_joint_names(settings: Settings, rig: Rig) -> list[str]:
    names = settings.driver.joint_names or [joint.name for joint in rig.chain.joints]
    if len(set(names)) != len(names) or len(names) != len(rig.home):
        raise InputError(f"driver.joint_names: give {len(rig.home)} different names.")
    return names
