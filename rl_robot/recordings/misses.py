"""Where the sighted ball fell past the rim, as the simulation's referee measures it."""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, kernel, new_record
from rl_robot.core.vectors import load
from rl_robot.recordings.smoothing import SmoothJoints
from rl_robot.recordings.tool_motion import tool_poses
from rl_robot.robots.ball import DOWN, GRAVITY
from rl_robot.tasks.referee import REFEREE, start_referee, watch
from rl_robot.tasks.rig import Rig

SUBSTEPS = 5
BLIND_FLIGHT = 0.04  # s that a ball flies on after it vanished, as it does at the rim


def find_misses(stamps: Array, points: Array, arm: SmoothJoints, times: Array, rig: Rig) -> Array:
    """For each step between `times`, from sightings with increasing stamps."""
    misses = np.full(len(times) - 1, np.inf)
    if len(stamps) < 2:
        return misses
    stamps, points = _with_blind_flights(stamps, points)
    cups, openings = tool_poses(rig, arm.positions(stamps))
    substeps = np.linspace(times[0], times[-1], SUBSTEPS * len(misses) + 1)
    columns = np.hstack([points - cups, openings]).T
    poses = np.column_stack([np.interp(substeps, stamps, column) for column in columns])
    _watch_steps(new_record(REFEREE), rig.record, poses.reshape(-1, 2, 3), misses)
    return misses


def _with_blind_flights(stamps: Array, points: Array) -> tuple[Array, Array]:
    """The crossing that matters most lies after the last sighting, since the cup hides it."""
    stamps, first = np.unique(stamps, return_index=True)
    points = points[first]
    last = 1 + np.flatnonzero(np.diff(stamps[1:], append=np.inf) > 2 * BLIND_FLIGHT)
    span = (stamps[last] - stamps[last - 1])[:, None]
    flown = (points[last] - points[last - 1]) * BLIND_FLIGHT / span
    fallen = GRAVITY * BLIND_FLIGHT * (BLIND_FLIGHT + span) / 2 * np.array(DOWN)
    return (
        np.insert(stamps, last + 1, stamps[last] + BLIND_FLIGHT),
        np.insert(points, last + 1, points[last] + flown + fallen, axis=0),
    )


@kernel
def _watch_steps(referee: Record, rig: Record, poses: Array, misses: Array) -> None:
    """`poses` holds the ball's offset and the cup's opening at each substep."""
    start_referee(referee, load(poses[0, 0]))
    for step in range(len(misses)):
        for row in range(step * SUBSTEPS + 1, (step + 1) * SUBSTEPS + 1):
            watch(referee, rig, load(poses[row, 0]), load(poses[row, 1]), rig.period / SUBSTEPS)
        misses[step], referee.miss = referee.miss, math.inf
