"""The parts of a recording in which something is shown."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from rl_robot.core.arrays import Array
from rl_robot.recordings.recording import Joints, Recording, Sightings, Span
from rl_robot.recordings.smoothing import noise_level
from rl_robot.recordings.tool_motion import tool_poses
from rl_robot.tasks.rig import Rig

MOVING_SPEED = 0.02  # m/s of the tool, unless noise calls for more
NOISE_MULTIPLE = 4.0
ONSET_STEPS = 2  # that a motion may take to reach that speed
LEAST_TRAVEL = 0.02  # m; less is a nudge
IDLE_TIME = 1.0  # s at rest that part two demonstrations
RELEASE_DISTANCE, HELD_SIGHTINGS = 0.02, 5  # m from where the ball was held, for so many in a row
FLIGHT_TIME = 0.8  # s for which the ball may still fly after the arm has stopped


class Stretch(NamedTuple):
    onset: float  # when the arm last stands still
    end: float  # by when the outcome is settled


def find_stretches(recording: Recording, rig: Rig) -> list[Stretch]:
    """The attempts of a policy's log, or else each motion between two rests."""
    times, tools = _tool_path(recording.joints, rig)
    speeds = np.linalg.norm(np.gradient(tools, rig.period, axis=0), axis=1)
    threshold = max(MOVING_SPEED, NOISE_MULTIPLE * noise_level(times, tools) / rig.period)
    moving = np.flatnonzero(speeds > threshold)
    flight_time = FLIGHT_TIME if len(recording.sightings.stamps) else rig.period
    whole = Span(times[0], times[-1], is_policy=False)
    stretches = []
    for attempt in (whole,) if recording.attempts is None else recording.attempts:
        within = moving[slice(*times[moving].searchsorted([attempt.start, attempt.end]))]
        idle_time = np.inf if attempt.is_policy else IDLE_TIME
        rests = 1 + np.flatnonzero(np.diff(times[within]) > idle_time)
        for burst in np.split(within, rests):
            if len(burst) and np.linalg.norm(np.ptp(tools[burst], axis=0)) > LEAST_TRAVEL:
                end = attempt.end if attempt.is_policy else times[burst[-1]] + flight_time
                stretches.append(
                    Stretch(times[burst[0]] - ONSET_STEPS * rig.period, min(end, times[-1]))
                )
    return stretches


def release_time(sightings: Sightings, start: float, rig: Rig) -> float:
    """Just after the release of a ball that waits from `start` on. If none waits, it is `start`."""
    stamps, _, points = (column[sightings.stamps > start] for column in sightings)
    if not (rig.record.start.is_waiting and len(stamps)):
        return start
    points = median_filter(points, (HELD_SIGHTINGS, 1), mode="mirror")
    has_left = np.linalg.norm(points - points[0], axis=1) > RELEASE_DISTANCE
    return float(stamps[has_left].min(initial=stamps[-1]))


def _tool_path(joints: Joints, rig: Rig) -> tuple[Array, Array]:
    """Times at the control rate, and the tool's position, averaged over a step."""
    stamps, positions = joints
    times = np.arange(stamps[0], stamps[-1] + 1.5 * rig.period, rig.period)
    width = round(len(stamps) / len(times)) | 1  # odd, so that it does not shift
    columns = [np.interp(times, stamps, uniform_filter1d(joint, width)) for joint in positions.T]
    return times, tool_poses(rig, np.transpose(columns))[0]
