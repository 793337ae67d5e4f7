"""Sightings that the tracker did not expect: the ball after a bounce, or another marker."""

import math
from collections import deque
from typing import NamedTuple

from rl_robot.core.vectors import Vector
from rl_robot.deploy.hanging import LENGTH_RANGE, OFFSET_LIMIT, sighting_noise
from rl_robot.tasks.settings import TaskSettings
from rl_robot.tasks.tracker import OUTLIER_RUN

TOP_SPEED = 5.0  # m/s of the ball
STAMP_JITTER = 0.006  # s
LONGEST_STEP = 0.15  # s between two sightings of one flight
SPACING = 0.01  # m between two places, plus noise
PLACES = 64  # that are remembered


class PlacedSighting(NamedTuple):
    stamp: float
    point: Vector  # in the base's frame
    offset: Vector  # from the cup's floor as it was then

    def travel_from(self, other: "PlacedSighting") -> float:
        """Nil for a marker that is fixed in the room, and for one that is fixed on the cup (m)."""
        return min(math.dist(self.point, other.point), math.dist(self.offset, other.offset))

    def can_follow(self, earlier: "PlacedSighting") -> bool:
        """Whether one ball can have been at both."""
        gap = self.stamp - earlier.stamp
        is_near = math.dist(self.point, earlier.point) < TOP_SPEED * (gap + STAMP_JITTER)
        return is_near and gap < LONGEST_STEP


class Strangers:
    """They are the ball once they travel: from one new place to the next, clear of the arm.

    Markers keep their places, however the sensor jumps among them, and reflections follow no path.
    """

    def __init__(self, task: TaskSettings) -> None:
        self._reach = LENGTH_RANGE[1] * task.rig.string_length + OFFSET_LIMIT
        self._spacing = SPACING + 5 * sighting_noise(task)
        self._places: deque[PlacedSighting] = deque(maxlen=PLACES)
        self._trail: list[PlacedSighting] = []

    @property
    def are_ball(self) -> bool:
        return len(self._trail) > OUTLIER_RUN

    def add(self, sighting: PlacedSighting, *, is_on_arm: bool) -> bool:
        """Whether it is at a new place within the string's reach."""
        if not math.hypot(*sighting.offset) < self._reach:
            return False
        if any(sighting.travel_from(place) < self._spacing for place in reversed(self._places)):
            return False
        self._places.append(sighting)
        if not is_on_arm:
            goes_on = self._trail and sighting.can_follow(self._trail[-1])
            self._trail = [*self._trail[-OUTLIER_RUN:], sighting] if goes_on else [sighting]
        return True

    def clear(self) -> None:
        self._places.clear()
        self._trail.clear()
