"""The guard that the arm does what it is told."""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.joint_monitor import HISTORY_TIME, JointMonitor
from rl_robot.deploy.motion import Trajectory

LAG_ALLOWANCE = 0.1  # s by which a healthy arm may trail its command
MEMORY = 0.6  # s of the command
FROZEN_TRAVEL = 0.005  # rad commanded, with no change at all in the measured positions
STOPPED_TRAVEL = 0.02  # likewise, with no change beyond their noise
# Speed scaling slows the arm between messages, and each message makes it jump ahead again.
SLOWED_SHARE, SLOWED_SAMPLES, SLOWED_MIN_SPEED = 0.65, 8, 0.15
SETTLED = 0.5  # s for which the command has stood still, after which an error is static
CAUGHT_UP = 0.75  # the share of the commanded travel that such jumps make good
STOPPED = "The arm does not follow its command: it is stopped, or something holds it back."


class FollowingGuard:
    """Compares joint states with a stretch of the command, so that lag alone is no fault."""

    def __init__(self, period: float, tolerance: float, goal_tolerance: float) -> None:
        self._period, self._tolerance, self._goal_tolerance = period, tolerance, goal_tolerance
        self._kept = math.ceil(MEMORY / period)
        self._past, self._origin, self._end = np.empty(0), 0.0, 0  # waypoints before step `_end`

    def record(self, trajectory: Trajectory, fixed_step: int) -> None:
        """Remember the waypoints up to `fixed_step`."""
        self._origin, first, waypoints = trajectory
        fixed = waypoints[: fixed_step + 1 - first]
        if len(self._past):
            fixed = np.concatenate([self._past[-self._kept :], fixed[self._end - first :]])
        self._past, self._end = fixed, fixed_step + 1

    def check(self, joints: JointMonitor, ringing: float = 0.0) -> None:
        """`ringing` is the share of a change of speed by which a healthy joint may overshoot."""
        now, newest = joints.stamp, joints.newest_stamp  # one joint's state may be overdue
        recent = self._between(now - LAG_ALLOWANCE - self._period, newest + self._period)
        if not len(recent):
            return
        if self._travel(joints.unchanged_since, now - LAG_ALLOWANCE) > FROZEN_TRAVEL:
            raise Fault(
                "Joint states are frozen while the command moves: the controller does not follow "
                "(inactive or stopped), or the driver hangs."
            )
        positions = joints.positions
        errors = np.maximum(recent[:, 0].min(0) - positions, positions - recent[:, 0].max(0))
        if errors.max() > self._tolerance:
            raise Fault(
                f"Tracking error of {errors.max():.3f} rad on {joints.names[errors.argmax()]}: "
                "the controller does not follow (inactive, stopped, slowed or blocked)."
            )
        if errors.max() > self._goal_tolerance and self._has_settled(joints):
            raise Fault(
                f"{joints.names[errors.argmax()]} rests {errors.max():.3f} rad from its command, "
                "so the controller's goal tolerance would step it after every motion. Unless the "
                "robot is stopped, correct its payload or raise that joint's gain."
            )
        stretch = self._between(now - LAG_ALLOWANCE - HISTORY_TIME, now + self._period)
        slowest = np.abs(stretch[:, 1]).min(axis=0)
        joint = slowest.argmax()
        if slowest[joint] > SLOWED_MIN_SPEED:
            speeds = sorted(joints.speeds(int(joint)))
            if len(speeds) >= SLOWED_SAMPLES:
                share = speeds[len(speeds) // 2] / slowest[joint]
                overshoot = ringing * np.ptp(stretch[:, 1, joint]) / slowest[joint]
                if share + overshoot < SLOWED_SHARE:
                    lately = 2.5 * self._period  # which holds two messages
                    progress = joints.travel(lately)[joint] / (slowest[joint] * lately)
                    raise Fault(_describe_slowness(share, progress))
        if self._travel(joints.still_since, now - LAG_ALLOWANCE) > STOPPED_TRAVEL:
            raise Fault(STOPPED)

    def _travel(self, start: float, end: float) -> float:
        """The widest range that a joint's command covers between these times (rad)."""
        stretch = self._between(start, end)
        return float(np.ptp(stretch[:, 0], axis=0).max()) if len(stretch) else 0.0

    def _has_settled(self, joints: JointMonitor) -> bool:
        past = self._between(joints.stamp - SETTLED, joints.stamp)
        is_long = (len(past) + 1) * self._period >= SETTLED
        return is_long and not past[:, 1].any() and joints.is_at_rest()

    def _between(self, start: float, end: float) -> Array:
        oldest = self._origin + (self._end - len(self._past)) * self._period
        first = math.ceil(max(start - oldest, 0) / self._period)
        return self._past[first : max(math.floor((end - oldest) / self._period) + 1, 0)]


def _describe_slowness(share: float, progress: float) -> str:
    if progress < CAUGHT_UP:
        return STOPPED
    return (
        f"The controller does not follow: its time is slowed to about {share:.0%}, by a speed "
        "slider or a safety limit. Set driver.speed_scaling, if the driver reports that."
    )
