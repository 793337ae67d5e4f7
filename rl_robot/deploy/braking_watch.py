"""What happens after the last message, if the robot stops the arm short of the message's end.

The controller's goal tolerance then holds the arm where it stands, so that releasing the stop
moves nothing. That fails in two cases, which this covers: a pause freezes the controller's time,
so that nothing trips, or the arm slides on after the controller took its position.
"""

import math
from typing import NamedTuple

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.controller_checks import LONGEST_GOAL_TIME, RELEASE_STEP
from rl_robot.deploy.following import LAG_ALLOWANCE
from rl_robot.deploy.joint_monitor import JointMonitor
from rl_robot.deploy.link import PAUSED, Link
from rl_robot.deploy.motion import Trajectory
from rl_robot.deploy.moves import minimum_jerk_time
from rl_robot.tasks.rig import Rig

SAME_PLACE = 0.002  # rad, within which the arm is where the command is
SETTLING_TIME = 0.3  # s from the message's end, for a soft servo to arrive
PATIENCE = LONGEST_GOAL_TIME + 1.0  # s from there, after which someone may move the arm by hand
NOTICE_TIME = 0.4  # s from a stop of the robot to the last message, at most
CREEPING = 0.2  # rad/s
HARDEST_BRAKING = 25.0  # rad/s²; a joint that stops sooner may only seem to


class Hold(NamedTuple):
    """Takes the controller's command to `positions` in `duration` seconds, on no clock of ours."""

    positions: Array
    duration: float


class BrakingWatch:
    """Joint states that merely froze look like a stopped arm, and a hold would drag the arm back
    to them. So it gives one only if the robot says that it is paused, or was seen to brake."""

    def __init__(self, rig: Rig, joints: JointMonitor) -> None:
        self._rig, self._joints = rig, joints
        self.resting_place: Array | None = None  # of the command
        self.is_watching = False
        self.time_left = -math.inf  # s of the last message, in the controller's scaled time

    def note(self, trajectory: Trajectory, now: float) -> None:
        """Call with each message that is sent."""
        origin, first, waypoints = trajectory
        if not self.is_watching:
            self._began_at = now
        self._times = origin + (first + np.arange(len(waypoints))) * self._rig.period
        self._velocities = waypoints[:, 1]
        self.resting_place, self.is_watching = waypoints[-1, 0], True
        self.time_left = self._times[-1] - now
        self._sent_at = self._stepped_at = self._ran_at = now

    def distance(self) -> float:
        """Of the arm from the command's resting place (rad)."""
        if self.resting_place is None:
            return math.inf
        return float(np.abs(self._joints.positions - self.resting_place).max())

    def step(self, now: float, link: Link) -> Hold | None:
        """Call once a period while no messages are sent."""
        if self.resting_place is None:
            return None
        is_paused = link.speed_scaling < PAUSED
        # Time in which nobody watched does not count, since the robot may have been paused in it.
        elapsed = min(now - self._stepped_at, 2 * self._rig.period)
        self.time_left -= elapsed * np.fmin(link.speed_scaling, 1)
        self._stepped_at, self._ran_at = now, self._ran_at if is_paused else now
        if link.other_commanders or link.has_goal or self.time_left < -PATIENCE:
            self.is_watching = False
        if not (self.is_watching and self._joints.is_sound(now) and self._joints.is_at_rest()):
            return None
        if self.distance() < (SAME_PLACE if is_paused and self.time_left > 0 else RELEASE_STEP):
            self.is_watching = self.time_left > 0
            return None
        is_due = is_paused or self.time_left < -SETTLING_TIME
        if not (is_due and self._are_joints_true(is_paused)):
            return None
        # A paused controller would stand still at the start of any path, with its old velocity.
        hold = Hold(self._joints.positions, 0.0 if is_paused else self._glide_time())
        self.resting_place, self.time_left, self.is_watching = hold.positions, hold.duration, False
        return hold

    def _are_joints_true(self, is_paused: bool) -> bool:
        joints = self._joints
        if joints.leapt_at >= self._began_at:
            return False
        if is_paused and joints.unchanged_since > self._ran_at - LAG_ALLOWANCE:
            return True
        return self._was_seen_to_brake()

    def _was_seen_to_brake(self) -> bool:
        """Whether a joint that is off came to rest gradually, and not because its command did."""
        is_off = np.abs(self._joints.positions - self.resting_place) >= RELEASE_STEP
        stamps, speeds = self._joints.speeds_since(self._sent_at - NOTICE_TIME)
        speeds = speeds[:, is_off]
        if len(stamps) < 4:
            return False
        # Over two samples, since joint states can freeze between them.
        abrupt = CREEPING + 2 * HARDEST_BRAKING * np.median(np.diff(stamps))
        if ((speeds[:-2] > abrupt) & (speeds[2:] < speeds[:-2] / 10)).any():
            return False
        moved_until = np.where(speeds > CREEPING, stamps[:, None], -np.inf).max(axis=0)
        before_rest = moved_until - self._times[:, None]
        is_just_before = (before_rest > -self._rig.period) & (before_rest < LAG_ALLOWANCE)
        is_sent_on = np.abs(self._velocities[:, is_off]) > 1.25 * abrupt
        has_lagged = is_just_before.any(axis=0) & (is_sent_on | ~is_just_before).all(axis=0)
        return bool((has_lagged | (moved_until > self._sent_at)).any())

    def _glide_time(self) -> float:
        """In which the controller's quintic keeps the limits, should the arm be free after all."""
        limits, joints = self._rig.record.limits, len(self._rig.home)
        distance = np.abs(self._joints.positions - self.resting_place)
        speeds, accelerations = limits.velocity[:joints], limits.acceleration[:joints] / 2
        return minimum_jerk_time(distance, speeds, accelerations)
