"""What a bag or table holds, not yet resampled. Times are seconds from about its start."""

from dataclasses import dataclass
from typing import NamedTuple

from rl_robot.core.arrays import Array


class Joints(NamedTuple):
    """Measured positions, from base to flange."""

    stamps: Array  # (samples,), increasing
    positions: Array  # (samples, joints), finite (rad)


class Sightings(NamedTuple):
    """In the order of arrival, with `ball_sensor` applied. Outliers are still among them."""

    stamps: Array  # (sightings,), when the ball was seen
    arrivals: Array  # (sightings,)
    positions: Array  # (sightings, 3), in the base's frame (m)


class Command(NamedTuple):
    """The waypoints that fell due before a later message replaced them."""

    times: Array  # (waypoints,), increasing
    waypoints: Array  # (waypoints, 3, joints): position, velocity, acceleration; NaN if not sent


class Span(NamedTuple):
    """A time in which `policy_node` ran its policy, or `recorder_node` recorded."""

    start: float
    end: float
    is_policy: bool


@dataclass(frozen=True)
class Recording:
    source: str  # the name of the bag or table
    joints: Joints
    sightings: Sightings  # empty without the ball
    command: Command | None = None
    attempts: tuple[Span, ...] | None = None  # None unless it holds the diagnostics of our nodes
    notes: tuple[str, ...] = ()  # what the reader assumed or left out
    taken: Sightings | None = None  # those that our node used, unless that is all of them
    epoch: int = 0  # the stamp at which its times are 0 (ns)
