"""Sightings that the tracker did not expect: the ball after a bounce, or another marker."""

import math
from collections import deque
from typing import NamedTuple

from rl_robot.core.vectors import Vector
from rl_robot.tasks.settings import TaskSettings
from rl_robot.tasks.tracker import NOISE_FLOOR, OUTLIER_RUN

TOP_SPEED = 5.0  # m/s of the ball, unless its task throws it faster
STAMP_JITTER = 0.006  # s
LONGEST_STEP = 0.15  # s between two sightings of one flight
SPACING = 0.01  # m between two places, plus noise
PLACES = 64  # that are remembered


def sighting_noise(task: TaskSettings) -> float:
    """The standard deviation along each axis (m)."""
    return max(task.sensing.noise, NOISE_FLOOR)


class PlacedSighting(NamedTuple):
    stamp: float
    point: Vector  # in the base's frame
    offset: Vector  # from the tool as it was then
    radius: float  # from its axis
    height: float  # above its face
    is_on_arm: bool  # or on the tool, where markers sit

    def travel_from(self, other: "PlacedSighting") -> float:
        """Nil for a marker that is fixed in the room, and for one that is fixed on the tool (m)."""
        return min(math.dist(self.point, other.point), math.dist(self.offset, other.offset))

    def is_in_reach(self, earlier: "PlacedSighting", speed: float) -> bool:
        gap = self.stamp - earlier.stamp
        return math.dist(self.point, earlier.point) < speed * (gap + STAMP_JITTER)

    def can_follow(self, earlier: "PlacedSighting", speed: float) -> bool:
        """Whether both can be of one flight."""
        return self.is_in_reach(earlier, speed) and self.stamp - earlier.stamp < LONGEST_STEP


class Strangers:
    """They are the ball once they travel: from one new place to the next, clear of the arm.

    Markers keep their places, however the sensor jumps among them, and reflections follow no path.
    """

    def __init__(self, task: TaskSettings, top_speed: float) -> None:
        self._spacing, self._top_speed = SPACING + 5 * sighting_noise(task), top_speed
        self._places: deque[PlacedSighting] = deque(maxlen=PLACES)
        self._trail: list[PlacedSighting] = []

    @property
    def are_ball(self) -> bool:
        return len(self._trail) > OUTLIER_RUN

    def add(self, sighting: PlacedSighting) -> bool:
        """Whether it is at a new place."""
        if any(sighting.travel_from(place) < self._spacing for place in reversed(self._places)):
            return False
        self._places.append(sighting)
        if not sighting.is_on_arm:
            goes_on = self._trail and sighting.can_follow(self._trail[-1], self._top_speed)
            self._trail = [*self._trail[-OUTLIER_RUN:], sighting] if goes_on else [sighting]
        return True

    def clear(self) -> None:
        self._places.clear()
        self._trail.clear()
