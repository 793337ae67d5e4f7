"""The parts of a recording in which something is shown."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from rl_robot.core.arrays import Array
from rl_robot.recordings.recording import Joints, Recording, Swing
from rl_robot.recordings.smoothing import noise_level
from rl_robot.recordings.tool_motion import tool_poses
from rl_robot.tasks.rig import Rig

MOVING_SPEED = 0.02  # m/s of the cup, unless noise calls for more
NOISE_MULTIPLE = 4.0
ONSET_STEPS = 2  # that a motion may take to reach that speed
LEAST_TRAVEL = 0.02  # m; less is a nudge
IDLE_TIME = 1.0  # s at rest that part two demonstrations
FLIGHT_TIME = 0.8  # s for which the ball may still fly after the arm has stopped


class Stretch(NamedTuple):
    onset: float  # when the arm last stands still
    end: float  # by when the ball has gone in or missed


def find_stretches(recording: Recording, rig: Rig) -> list[Stretch]:
    """The swings of a policy's log, or else each motion between two rests."""
    times, cups = _cup_path(recording.joints, rig)
    speeds = np.linalg.norm(np.gradient(cups, rig.period, axis=0), axis=1)
    threshold = max(MOVING_SPEED, NOISE_MULTIPLE * noise_level(times, cups) / rig.period)
    moving = np.flatnonzero(speeds > threshold)
    flight_time = FLIGHT_TIME if len(recording.sightings.stamps) else rig.period
    whole = Swing(times[0], times[-1], is_policy=False)
    stretches = []
    for swing in (whole,) if recording.swings is None else recording.swings:
        within = moving[slice(*times[moving].searchsorted([swing.start, swing.end]))]
        idle_time = np.inf if swing.is_policy else IDLE_TIME
        rests = 1 + np.flatnonzero(np.diff(times[within]) > idle_time)
        for burst in np.split(within, rests):
            if len(burst) and np.linalg.norm(np.ptp(cups[burst], axis=0)) > LEAST_TRAVEL:
                end = swing.end if swing.is_policy else times[burst[-1]] + flight_time
                stretches.append(
                    Stretch(times[burst[0]] - ONSET_STEPS * rig.period, min(end, times[-1]))
                )
    return stretches


def _cup_path(joints: Joints, rig: Rig) -> tuple[Array, Array]:
    """Times at the control rate, and the cup's floor, averaged over a step."""
    stamps, positions = joints
    times = np.arange(stamps[0], stamps[-1] + 1.5 * rig.period, rig.period)
    width = round(len(stamps) / len(times)) | 1  # odd, so that it does not shift
    columns = [np.interp(times, stamps, uniform_filter1d(joint, width)) for joint in positions.T]
    return times, tool_poses(rig, np.transpose(columns))[0]
