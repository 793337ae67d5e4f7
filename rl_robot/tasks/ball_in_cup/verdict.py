"""The one hold test, for live and recorded swings: the ball went into the cup, and stayed."""

import itertools
import math
from collections import deque

from rl_robot.core.compiled import Record, new_record
from rl_robot.deploy.strangers import TOP_SPEED, PlacedSighting, sighting_noise
from rl_robot.deploy.verdict import NEAR_TOOL, Verdict
from rl_robot.tasks.ball_in_cup.hanging import (
    LENGTH_RANGE,
    OFFSET_LIMIT,
    PLUMB,
    cup_settings,
    is_string_length,
)
from rl_robot.tasks.physics import GRAVITY
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.tracker import LONGEST_GAP, OUTLIER_RUN, SILENT_SIGHTINGS

AT_RIM = 2.0  # cup radii from the rim's centre
BOUNCING = 3.0  # likewise, within which a ball that bounces may yet stay
RESTING_SPEED = 0.15  # m/s
SLOWEST_FALL = GRAVITY / 4  # m/s², as seen from a cup that sinks with the ball
RISING_RUN = 3  # sightings
MEMORY = 64  # sightings


class CupVerdict(Verdict):
    """The sightings decide, since a real cup may be livelier or deader than the tracker's."""

    top_speed = TOP_SPEED

    def __init__(self, rig: Rig, controller: Record) -> None:
        self._task = task = cup_settings(rig)
        self._tracker, parts = controller.tracker, task.rig
        self.referee = new_record(rig.layouts.referee)  # no `judge` updates it
        self._radius, self._rim = parts.cup_radius, (0.0, 0.0, parts.cup_depth)
        self._near_cup = min(parts.cup_depth + NEAR_TOOL, 0.6 * parts.string_length)
        self._hold_time = task.episode.hold_time
        self._hiding_time = 2 * SILENT_SIGHTINGS / task.sensing.rate
        self._longest_frame = 1.5 / task.sensing.rate
        self._blur = 4 * sighting_noise(task)
        # So many sightings of a ball at the top of its flight may lie in one place.
        self._lingering = 2 * math.sqrt(2 * self._blur / SLOWEST_FALL) * task.sensing.rate
        self._peeps: deque[PlacedSighting] = deque(maxlen=RISING_RUN)  # out of the opening
        self._since_rim: deque[PlacedSighting] = deque(maxlen=MEMORY)  # while it stays near the cup
        self._stirred_at = -math.inf
        self.last: PlacedSighting | None = None

    def restart(self) -> None:
        self.has_gone_in = False
        self._peeps.clear()

    @property
    def may_be_in(self) -> bool:
        return self.has_gone_in or bool(self._since_rim)

    def is_success(self, time: float) -> bool:
        return bool(self.has_gone_in and time - self._stirred_at > self._hold_time)

    is_over = is_success

    def admit(self, sighting: PlacedSighting) -> list[PlacedSighting] | None:
        """Some sensors see into the cup. Training's does not, so neither may the tracker."""
        is_inside = sighting.radius < self._radius and 0 < sighting.height <= self._rim[2]
        return [] if is_inside else None

    def is_found(self, sighting: PlacedSighting, refusals: int) -> bool:
        (x, y, z), last = sighting.offset, self.last
        hangs = math.hypot(x, y) < PLUMB and is_string_length(-z, self._task)
        if self._is_bouncing_out(sighting):
            return True
        if not self._tracker.sightings:
            return hangs or (last is not None and sighting.can_follow(last, TOP_SPEED))
        hung_there = last is not None and math.dist(sighting.point, last.point) < PLUMB
        return hangs and hung_there and refusals >= OUTLIER_RUN

    def is_in_reach(self, sighting: PlacedSighting) -> bool:
        longest = LENGTH_RANGE[1] * self._task.rig.string_length
        return math.hypot(*sighting.offset) < longest + OFFSET_LIMIT

    def doubts(self, sighting: PlacedSighting) -> bool:
        if self.has_gone_in:
            if self._is_over_opening(sighting):
                self._peeps.append(sighting)
            return not self._is_bouncing_out(sighting)
        if self.last is None:
            return False
        # No ball rests near the cup. If one seems to, the tracker has gone on to a marker.
        self.has_gone_in = sighting.point != self.last.point and self._has_rested(sighting)
        return self.has_gone_in or self._is_behind_rim(sighting, self.last)

    def follow(self, sighting: PlacedSighting) -> None:
        if self.has_gone_in or math.hypot(*sighting.offset) > self._near_cup:
            self._since_rim.clear()
        is_falling = self.last is not None and sighting.offset[2] < self.last.offset[2]
        if self._since_rim or ((is_falling or self._peeps) and self._is_within(AT_RIM, sighting)):
            self._since_rim.append(sighting)
        self._peeps.clear()
        self.last, self._stirred_at, self.has_gone_in = sighting, sighting.stamp, False

    def note_stir(self, sighting: PlacedSighting) -> None:
        """At the rim, it may be the ball."""
        if self._is_within(BOUNCING, sighting):
            self._stirred_at = max(self._stirred_at, sighting.stamp)

    def note_time(self, time: float) -> None:
        """A ball that vanished far from the cup is lost, wherever it was heading.

        One that vanished at the rim is in, even if the tracker did not foresee its bounce. Where
        the tracker has it bouncing in the cup, it gets as long to come out again as in training.
        """
        if self.last is None or self.has_gone_in:
            return
        was_near = math.hypot(*self.last.offset) < self._near_cup
        self.has_gone_in = bool(self._tracker.ball.is_carried) and was_near
        patience = LONGEST_GAP if self._tracker.predicted.has_entered else self._hiding_time
        if time - self._tracker.heard_at > max(patience, self._hiding_time):
            self.has_gone_in |= self._is_within(AT_RIM, self.last)
            self._since_rim.clear()

    def _is_over_opening(self, sighting: PlacedSighting) -> bool:
        return sighting.radius < self._radius and self._rim[2] < sighting.height < self._near_cup

    def _is_bouncing_out(self, sighting: PlacedSighting) -> bool:
        """It rises out of the opening, as no marker, frozen pose or lone reflection does."""
        if len(self._peeps) < RISING_RUN or self._peeps[-1] is not sighting:
            return False
        return sighting.height - self._peeps[0].height > 2 * self._blur and all(
            later.can_follow(earlier, TOP_SPEED) and later.height > earlier.height
            for earlier, later in itertools.pairwise(self._peeps)
        )

    def _is_behind_rim(self, sighting: PlacedSighting, last: PlacedSighting) -> bool:
        """The tracker would take any marker on the cup for the ball that it expects in there."""
        x, y, height = last.offset
        was_over_opening = math.hypot(x, y) < self._radius and 0 < height < self._near_cup
        has_vanished = sighting.stamp - last.stamp > self._longest_frame
        is_low = sighting.offset[2] < self._rim[2] and math.hypot(*sighting.offset) < self._near_cup
        return is_low and (was_over_opening or (has_vanished and self._is_within(AT_RIM, last)))

    def _is_within(self, radii: float, sighting: PlacedSighting) -> bool:
        return math.dist(sighting.offset, self._rim) < radii * self._radius

    def _has_rested(self, sighting: PlacedSighting) -> bool:
        there = [each for each in self._since_rim if sighting.travel_from(each) < self._blur]
        if sighting.height > self._rim[2]:
            return len(there) > self._lingering
        return any(RESTING_SPEED * (sighting.stamp - each.stamp) > self._blur for each in there)
