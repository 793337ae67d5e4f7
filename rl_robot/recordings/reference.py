"""The command behind a stretch: the one that was sent, or the one that the motion implies."""

import math
from dataclasses import dataclass

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.recordings.recording import Command, Joints, Recording
from rl_robot.recordings.smoothing import SmoothJoints
from rl_robot.recordings.stretches import IDLE_TIME, ONSET_STEPS, Stretch
from rl_robot.tasks.rig import Rig

ON_TIME = 1e-4  # s within which a waypoint counts as on a step
FOLLOWING_ERROR = 0.25  # rad; an arm further than this from the command did not follow it
END_MARGIN = 0.1  # s after a stretch, since the verdict on it comes a little later
FIT_MARGIN = 0.3  # s of samples on each side of a stretch


@dataclass(frozen=True)
class Reference:
    """Step k observes at `times[k]`. Waypoint k is due then too, so there are more of those."""

    times: Array  # (steps + 1,), with room after the stretch's end for the verdict
    waypoints: Array  # (steps + lead + 2, 3, joints)
    measured: SmoothJoints
    is_commanded: bool
    longest_gap: float  # s between two joint states


def find_reference(recording: Recording, stretch: Stretch, rig: Rig) -> Reference:
    lead, lag = rig.settings.control.lead_steps, rig.record.expected_lag
    end = min(stretch.end + max(rig.task.hold_time, END_MARGIN), recording.joints.stamps[-1])

    def waypoint_times(rest: float) -> Array:
        """The first action takes effect `lead` steps after the first observation."""
        steps = lead + max(math.floor((end - rest) / rig.period + ON_TIME), 1)
        return rest + rig.period * np.arange(-lead, steps + 2)

    joints = _between(recording.joints, stretch.onset - FIT_MARGIN, end + FIT_MARGIN)
    gap = float(np.diff(joints.stamps).max())
    if recording.command is not None:
        moving_at = stretch.onset + ONSET_STEPS * rig.period
        times = waypoint_times(_last_rest(recording.command, moving_at))
        waypoints = _on_steps(recording.command, times)
        if waypoints is not None:
            measured = SmoothJoints(joints, times[0] + lag, rig.period)
            if np.abs(measured.positions(times + lag) - waypoints[:, 0]).max() < FOLLOWING_ERROR:
                return Reference(times[: -lead - 1], waypoints, measured, True, gap)
    times = waypoint_times(stretch.onset - lag)
    measured = SmoothJoints(joints, stretch.onset, rig.period)
    return Reference(times[: -lead - 1], measured.waypoints(times + lag), measured, False, gap)


def _between(joints: Joints, start: float, end: float) -> Joints:
    """With two more samples on each side, so that even a gap leaves enough to fit."""
    first, last = joints.stamps.searchsorted([start, end])
    rows = slice(max(first - 2, 0), last + 2)
    return Joints(joints.stamps[rows], joints.positions[rows])


def _last_rest(command: Command, moving_at: float) -> float:
    """When the command last stood still before then. Our own are exact at rest."""
    first, last = command.times.searchsorted([moving_at - IDLE_TIME, moving_at])
    resting = np.flatnonzero(~command.waypoints[first:last, 1:].any(axis=(1, 2)))
    row = first + resting[-1] if len(resting) else max(last - 2, first)
    return float(command.times[row]) if row < last else moving_at


def _on_steps(command: Command, times: Array) -> Array | None:
    """The waypoints at these times, unless the command has other times or lacks derivatives."""
    rows = (command.times.searchsorted(times + ON_TIME) - 1).clip(0)
    waypoints = command.waypoints[rows]
    is_on_time = np.abs(command.times[rows] - times) < ON_TIME
    is_held = ~waypoints[:, 1:].any(axis=(1, 2))
    is_usable = is_on_time.any() and (is_on_time | is_held).all() and np.isfinite(waypoints).all()
    return waypoints if is_usable else None
