"""Where the robot was stopped, paused or slowed, from its joints and their command alone.

A log need not say so: it may end before any guard has tripped.
"""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d
from scipy.signal import lfilter

from rl_robot.core.arrays import Array
from rl_robot.recordings.recording import Joints
from rl_robot.recordings.smoothing import SmoothJoints
from rl_robot.robots.servo import lag_filter

STEP = 0.005  # s
LONGEST = 0.1  # s of delay, and of lag, as the settings allow
NOTICE_TIME = 0.3  # s that a stoppage may take to show
# How far an arm may be from a lagging command: rad, and s and s² for its speed and acceleration.
# The first leaves room for servos twice as soft as franka_ros2's.
SOFT_TOLERANCE, STIFF_TOLERANCE = (0.03, 0.01, 0.003), (0.003, 0.003, 0.0)
RINGING_TIME = 0.4  # s around an acceleration in which a soft arm may be bent
LEAST_SHARE, SPEED_TOLERANCE = 0.85, 0.15  # of the command's speed, and rad/s below that
SLOWED_SHARES, SLOWED_TIME, SLOWED_MIN_SPEED = (0.05, 0.8), 0.2, 0.5  # of its speed, s and rad/s
ONSET_TIME = 0.1  # s


class Stoppage(NamedTuple):
    noticed: float
    followed_until: float  # a time at which it had surely not begun


def find_stoppage(
    measured: Joints, joints: SmoothJoints, command: CubicHermiteSpline, start: float
) -> Stoppage | None:
    """The first from `start` on. `joints` are `measured`, smoothed."""
    lags = _LaggingCommands(joints, command, start)
    noticed = min(lags.explain_until(SOFT_TOLERANCE), _first_stutter(measured, joints, start))
    if noticed == np.inf:
        return None
    # A gentle onset looks like a soft servo, so only what stiff servos explain is beyond doubt.
    return Stoppage(noticed, min(lags.explain_until(STIFF_TOLERANCE), noticed) - ONSET_TIME)


def trailing_time(joints: SmoothJoints, command: CubicHermiteSpline, times: Array) -> float:
    """By how long the arm trails its command on average (s). NaN if it hardly moves."""
    held = times.clip(command.x[0], command.x[-1])
    shortfall, velocities = command(held) - joints.positions(times), command(held, 1)
    if not np.linalg.norm(velocities, axis=1).max(initial=0) > SLOWED_MIN_SPEED:
        return np.nan
    return float(((shortfall - shortfall[0]) * velocities).sum() / np.square(velocities).sum())


def lagging(positions: Array, lag: float, step: float) -> Array:
    """How stiff servos follow (samples, joints) that are `step` apart, from rest."""
    decay, trailing = lag_filter(lag, step)
    moves = np.diff(positions, axis=0, prepend=positions[:1])
    return np.asarray(positions - lfilter([trailing], [1, -decay], moves, axis=0))


class _LaggingCommands:
    """The arm against its command under each delay and lag. Arrays are (both of these, times)."""

    def __init__(self, joints: SmoothJoints, command: CubicHermiteSpline, start: float) -> None:
        delays = round(LONGEST / STEP)
        times = np.arange(start - delays * STEP, joints.end, STEP)
        sent = command(times.clip(command.x[0], command.x[-1]))
        sent -= sent[0]
        self._times = times[delays:]
        arm = joints.waypoints(self._times)
        travel = arm[:, 0] - joints.positions(times[:1])  # which leaves out any static error
        distances, speeds = [], []
        for lag in np.arange(0, LONGEST + STEP, 2 * STEP):
            path = lagging(sent, lag, STEP)
            speed = np.linalg.norm(np.gradient(path, STEP, axis=0), axis=1)
            for first in range(delays + 1):
                rows = slice(first, first + len(travel))
                distances.append(np.linalg.norm(path[rows] - travel, axis=1))
                speeds.append(speed[rows])
        self._distances, self._speeds = np.array(distances), np.array(speeds)
        accelerations = np.gradient(np.gradient(sent, STEP, axis=0), STEP, axis=0)
        loads = np.linalg.norm(accelerations[: len(travel)], axis=1)
        self._loads = maximum_filter1d(loads, round(RINGING_TIME / STEP))
        least = LEAST_SHARE * minimum_filter1d(self._speeds, delays) - SPEED_TOLERANCE
        self._is_slow = np.linalg.norm(arm[:, 1], axis=1) < least

    def explain_until(self, tolerance: tuple[float, float, float]) -> float:
        """The time by which each of them has failed, or infinity."""
        allowed = tolerance[0] + tolerance[1] * self._speeds + tolerance[2] * self._loads
        fails = (self._distances > allowed) | self._is_slow
        return float(np.where(fails, self._times, np.inf).min(axis=1).max())


def _first_stutter(measured: Joints, joints: SmoothJoints, start: float) -> float:
    """Under a speed slider the arm creeps between messages, and jumps to catch up at each."""
    stamps, steps = measured.stamps[1:], np.diff(measured.stamps)
    velocities = joints.waypoints(stamps)[:, 1]
    squares = np.square(velocities).sum(axis=1)
    rows = (squares > SLOWED_MIN_SPEED**2) & (stamps > start)
    along = (np.diff(measured.positions, axis=0) * velocities).sum(axis=1)
    width = round(SLOWED_TIME / np.median(steps)) | 1
    if rows.sum() < width:
        return np.inf
    shares = median_filter(along[rows] / (squares * steps)[rows], width)
    # A share of nothing is a driver that publishes each reading several times.
    is_slowed = (shares > SLOWED_SHARES[0]) & (shares < SLOWED_SHARES[1])
    return float(stamps[rows][is_slowed].min(initial=np.inf))
