"""Why an attempt failed, from what was measured during it, live or recorded."""

import math
from typing import NamedTuple

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.tasks.rig import Rig

DELAY_WARNING = 0.02  # s beyond what training saw
STRAYED = 0.01  # m of the tool from where its command should have put it
BLIND_TIME, BLIND_SIGHTINGS = 0.1, 4  # a gap is longer than both: s, and periods of the sensor
HIDDEN_SIGHTINGS = 2.5  # periods of the sensor without one, at the tool's opening
LOOK_BACK = 1.5  # s before a failure, in which a gap may have caused it
LOOK_AHEAD = 0.04  # s for which a ball that vanishes is taken to fly on
PASSING_TIME = 0.15  # s in which a falling ball passes the tool
GRAZING = 0.002  # m from the tool's edge, since a touch falls between two sightings
DIRECTIONS = "away from the base", "to the arm's left", "towards the base", "to the arm's right"


class Reason(NamedTuple):
    cause: str  # a word or two, which scripts can count
    text: str


class Course(NamedTuple):
    """The sightings that the tracker took, and the measured tool at each, in the base's frame."""

    stamps: Array  # (sightings,), increasing
    balls: Array  # (sightings, 3)
    tools: Array
    normals: Array
    start: float  # when the policy began
    end: float  # when the outcome was settled; sightings go on while the arm brakes
    lag: float = 0.0  # s by which the arm trailed its command
    stray: float = 0.0  # m, the most that the lag leaves unexplained

    def until(self, time: float) -> "Course":
        count = self.stamps.searchsorted(time, side="right")
        stamps, balls, tools, normals = (column[:count] for column in self[:4])
        return self._replace(stamps=stamps, balls=balls, tools=tools, normals=normals, end=time)

    def offsets(self, rig: Rig) -> Array:
        """(sightings, 3), from the centre of the tool's top."""
        return np.asarray(self.balls - self.tools - rig.tool.height * self.normals)


class Arrival(NamedTuple):
    """The ball on its way down, where it is level with the tool's top and could first touch it."""

    time: float
    x: float  # from the tool's centre (m)
    y: float

    @property
    def distance(self) -> float:
        return math.hypot(self.x, self.y)

    def describe(self, rig: Rig) -> str:
        home = rig.home_pose.tool
        angle = math.atan2(self.y, self.x) - math.atan2(home[1], home[0])
        x, y = round(1000 * self.x), round(1000 * self.y)
        return (
            f"{1000 * self.distance:.0f} mm from the {rig.task.words.tool}'s centre, "
            f"{DIRECTIONS[round(2 * angle / math.pi) % 4]} (x {x:+d} mm, y {y:+d} mm)"
        )


def explain(course: Course, rig: Rig) -> list[Reason]:
    """For a free ball: what it did, then what may have led to that."""
    course, found = course.until(course.end), []
    passes, entry = arrivals(course, rig), entry_time(course, rig)
    if entry < course.stamps.max(initial=-math.inf) and passes:
        return [bounced_out(passes, rig), *influences(course.until(entry), rig)]
    if passes and course.offsets(rig)[-1, 2] < 0:
        found = [came_down(passes[-1], course, rig)]
    elif len(course.stamps) and course.end - course.stamps[-1] < _blind_time(rig):
        height = course.balls[-1, 2] - rig.home_pose.tool[2]
        text = (
            f"The task's goal was not met after {course.end - course.start:.2f} s, when the ball "
            f"was {above_or_below(height)} the {rig.task.words.tool}'s home."
        )
        found = [Reason("goal not met", text)]
    return found + influences(course, rig)


def influences(course: Course, rig: Rig) -> list[Reason]:
    """What kept the policy from doing as it was trained to, up to the course's end."""
    found, tool = [], rig.task.words.tool
    times = np.r_[course.start, course.stamps[course.stamps > course.start], course.end]
    gaps = np.diff(times) * (times[1:] > course.end - LOOK_BACK)
    if gaps.max() > _blind_time(rig):
        since = times[gaps.argmax()] - course.start
        text = f"The ball was out of sight for {gaps.max():.2f} s, from {since:.2f} s on."
        found.append(Reason("ball lost", text))
    if is_lagging(course.lag, rig):
        text = (
            f"The arm trailed its command by {1000 * course.lag:.0f} ms, "
            f"where {1000 * rig.record.expected_lag:.0f} ms were expected."
        )
        found.append(Reason("arm lagged", text))
    elif course.stray > STRAYED:
        text = f"The {tool} was up to {1000 * course.stray:.0f} mm off its commanded path."
        found.append(Reason("arm strayed", text))
    return found


def is_lagging(lag: float, rig: Rig) -> bool:
    return bool(lag > rig.record.expected_lag + DELAY_WARNING)


def arrivals(course: Course, rig: Rig) -> list[Arrival]:
    """Each is carried on from the two sightings before it, since the next may follow a bounce."""
    offsets, stamps = course.offsets(rig), course.stamps
    heights = offsets[:, 2] - rig.settings.rig.ball_radius
    velocities = np.diff(offsets, axis=0) / np.diff(stamps)[:, None]
    spans = np.minimum(np.diff(stamps[1:], append=np.inf), LOOK_AHEAD)
    is_crossing = (heights[1:] > 0) & (heights[1:] + spans * velocities[:, 2] <= 0)
    is_crossing[:-1] |= (heights[1:-1] > 0) & (heights[2:] <= 0) & (spans[:-1] < LOOK_AHEAD)
    found = []
    for row in np.flatnonzero(is_crossing):
        span = min(heights[row + 1] / max(-velocities[row, 2], 1e-9), spans[row])
        x, y, _ = offsets[row + 1] + span * velocities[row]
        found.append(Arrival(stamps[row + 1] + span, x, y))
    return found


def vanishings(course: Course, rig: Rig) -> Array:
    """For each sighting, whether it was the last before the ball went out of sight in the tool."""
    offsets, period = course.offsets(rig), 1 / rig.settings.sensing.rate
    radius, falls = rig.settings.rig.ball_radius, -np.diff(offsets[:, 2], prepend=offsets[:1, 2])
    is_at_opening = np.hypot(*offsets[:, :2].T) < rig.tool.radius - radius / 2
    is_at_opening &= (offsets[:, 2] > -radius) & (offsets[:, 2] < radius / 2 + 2 * falls)
    is_last = np.diff(course.stamps, append=np.inf) > HIDDEN_SIGHTINGS * period
    return np.asarray(is_at_opening & is_last & (rig.tool.height > 0))


def entry_time(course: Course, rig: Rig) -> float:
    """When the ball first went into the tool. Infinite if it never did."""
    return float(course.stamps[vanishings(course, rig)].min(initial=math.inf))


def bounced_out(passes: list[Arrival], rig: Rig) -> Reason:
    first = min(passes, key=lambda each: (each.distance > 2 * rig.tool.radius, each.time))
    text = f"The ball came down {first.describe(rig)}, went in, and bounced out."
    return Reason("bounced out", text)


def came_down(arrival: Arrival, course: Course, rig: Rig, edge: str = "edge") -> Reason:
    """Of a ball that neither went in nor stayed up. It may have met the edge from the side."""
    place, radius = f"The ball came down {arrival.describe(rig)}", rig.settings.rig.ball_radius
    x, y, z = course.offsets(rig)[np.abs(course.stamps - arrival.time) < PASSING_TIME].T
    gap = np.hypot(np.hypot(x, y) - rig.tool.radius, z).min() - radius
    if arrival.distance < rig.tool.radius + radius / 2 or gap < GRAZING:
        return Reason(f"hit the {edge}", f"{place}, and glanced off its {edge}.")
    return Reason("wide", f"{place}, and missed it.")


def above_or_below(height: float) -> str:
    return f"{1000 * abs(height):.0f} mm {'above' if height > 0 else 'below'}"


def _blind_time(rig: Rig) -> float:
    """The newest sighting is always as old as the sensor's delay."""
    sensing = rig.settings.sensing
    return max(BLIND_TIME, BLIND_SIGHTINGS / sensing.rate + sensing.delay[1])
