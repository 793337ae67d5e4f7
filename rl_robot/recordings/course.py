"""A recording's attempt, as the node saw it."""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.reasons import Course
from rl_robot.recordings.recording import Recording
from rl_robot.recordings.tool_motion import tool_poses
from rl_robot.tasks.rig import Rig

BEFORE, AFTER = 0.2, 0.8  # s that are shown around an attempt


def course_of(recording: Recording, rig: Rig, lead: float = 0.0) -> Course:
    """Of the last attempt, or of the whole recording if it has none. The lag is left out.

    Its sightings begin `lead` seconds before it.
    """
    first, last = recording.joints.stamps[[0, -1]]
    start, end = recording.attempts[-1][:2] if recording.attempts else (first, last)
    start, end = min(max(start, first), last), min(max(end, first), last)
    sightings = recording.sightings if recording.taken is None else recording.taken
    stamps, rows = np.unique(sightings.stamps, return_index=True)
    is_within = (stamps >= start - lead) & (stamps <= last)
    stamps, balls = stamps[is_within], sightings.positions[rows[is_within]]
    return Course(stamps, balls, *tool_poses(rig, joints_at(recording, stamps)), start, end)


def shown_times(recording: Recording, course: Course, period: float, longest: float) -> Array:
    """Around the course, or the last `longest` seconds of that."""
    first, last = recording.joints.stamps[[0, -1]]
    end = min(course.end + AFTER, last)
    return np.arange(max(course.start - BEFORE, first, end - longest), end, period)


def joints_at(recording: Recording, times: Array) -> Array:
    return interpolate(times, *recording.joints)


def interpolate(times: Array, stamps: Array, values: Array) -> Array:
    """(times, columns), from (stamps, columns) values."""
    return np.column_stack([np.interp(times, stamps, column) for column in values.T])
