"""Run the real controller along a recorded motion, as if a policy had made it from home.

Observations and actions then mean what they do in training, and the actions keep the limits.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.motion import Motion
from rl_robot.recordings.recording import Sightings
from rl_robot.recordings.reference import Reference
from rl_robot.recordings.tool_motion import driven_positions, tool_poses
from rl_robot.robots.action_map import RECOVERY_RATE
from rl_robot.tasks.rig import Rig

WARM_UP_TIME = 0.4  # s in which the tracker finds the ball before the first step
AT_HOME = 0.02  # rad
FAITHFUL = 0.005  # m by which the tool may stray from the recorded path without remark

JointMap = Callable[[Array], Array]  # from recorded (samples, joints) to those that start at home


@dataclass(frozen=True)
class Reenactment:
    observations: Array  # (steps + 1, observation size), until the outcome is settled
    is_promising: Array  # for each of those: the tool carries the ball, or all is well so far
    is_accepted: Array  # for each sighting, whether the tracker used it
    is_over: bool  # by `policy_node`'s verdict, before the time was up
    is_success: bool
    stray: float  # m from the tool's recorded path at most, until it carries the ball


def longest_time(rig: Rig) -> float:
    """Of an episode. No policy sees a later time (s)."""
    return rig.episode_steps * rig.period + rig.task.hold_time


def reenact(reference: Reference, sightings: Sightings, rig: Rig) -> Reenactment:
    """The driven joints copy their recorded motion, unless that gives the tool another path."""
    start = reference.waypoints[0, 0]
    shift = rig.home_pose.tool - tool_poses(rig, start[None])[0][0]

    def copied(positions: Array) -> Array:
        return np.asarray(positions + (rig.home - start))

    def mapped(positions: Array) -> Array:
        points, normals = tool_poses(rig, positions)
        return driven_positions(rig, points + shift, normals)

    tries = []
    for joint_map in (copied, mapped) if np.abs(start - rig.home).max() < AT_HOME else (mapped,):
        tries.append(_run(reference, joint_map, sightings, shift, rig))
        if tries[-1].stray < FAITHFUL:
            break
    return min(tries, key=lambda each: each.stray)


def _run(
    reference: Reference, joint_map: JointMap, sightings: Sightings, shift: Array, rig: Rig
) -> Reenactment:
    times, lead, task = reference.times, rig.settings.control.lead_steps, rig.settings
    aims, gains = _steering(reference, joint_map, rig)
    measured = joint_map(reference.measured.positions(times))
    viewer = _Viewer(sightings, shift, times[0], rig)
    motion, verdict, tracker = viewer.motion, viewer.motion.verdict, viewer.motion.tracker
    waypoint = motion.controller.waypoint[0, : len(rig.home)]
    observations = np.empty((len(times), rig.observation_size), np.float32)
    commanded = np.empty((len(times) - 1, len(rig.home)))
    is_carried, is_well = np.zeros((2, len(times)), bool)
    waited, longest = sum(rig.task.wait) / 2, longest_time(rig)
    for step, time in enumerate(times.tolist()):
        viewer.look(time, measured[step])
        motion.start_episode(min(waited + step * rig.period, longest))
        observations[step], is_carried[step] = motion.observation, tracker.predicted.is_carried
        is_well[step] = verdict.is_success(motion.time)
        is_over = step > 0 and verdict.is_over(motion.time)
        is_due = motion.time - viewer.released_at > task.episode.duration - rig.period / 2
        is_success = bool(is_well[step] and (is_over or is_due))
        if is_over or is_success or step == len(commanded):
            break
        motion.act(aims[step] - gains @ motion.observation[: 2 * rig.action_size])
        commanded[step] = waypoint

    free = int(np.append(is_carried[:step], True).argmax())  # after that it brakes
    wanted = tool_poses(rig, reference.waypoints[lead + 1 :, 0][:free])[0] + shift
    errors = np.linalg.norm(tool_poses(rig, commanded[:free])[0] - wanted, axis=1)
    rows = observations[: step + 1], is_carried | is_well, viewer.is_accepted
    return Reenactment(*rows, is_over, is_success, float(errors.max(initial=0)))


def _steering(reference: Reference, joint_map: JointMap, rig: Rig) -> tuple[Array, Array]:
    """Step k's action is `aims[k] - gains @ (the observed joint offsets and velocities)`.

    It is the recorded acceleration, with feedback that catches up after a limit held it back.
    """
    positions, _, accelerations = reference.waypoints.swapaxes(0, 1)
    control_points = joint_map(positions - accelerations * rig.period**2 / 6)
    actions = rig.record.actions
    points = (control_points - rig.home)[rig.settings.control.lead_steps :, actions.driven]
    points = points @ actions.reading.T
    points = np.vstack([points, 2 * points[-1] - points[-2]])
    velocities = np.diff(points, axis=0) / rig.period
    stiffness, damping = RECOVERY_RATE**2, 2 * RECOVERY_RATE
    aims = np.diff(velocities, axis=0) / rig.period
    aims += stiffness * points[1:-1] + damping * velocities[:-1]
    gains = np.hstack([stiffness * np.eye(rig.action_size), damping * np.diag(actions.velocity)])
    return aims / actions.acceleration, gains / actions.acceleration[:, None]


class _Viewer:
    """A motion that rests at home until `start`, and gets the sightings as they arrived."""

    def __init__(self, sightings: Sightings, shift: Array, start: float, rig: Rig) -> None:
        self._next = 0
        self._stamps, self._arrivals = sightings.stamps.tolist(), sightings.arrivals.tolist()
        self._points = list(map(tuple, (sightings.positions + shift).tolist()))
        self.is_accepted = np.zeros(len(self._stamps), bool)
        steps = round(WARM_UP_TIME / rig.period)
        self.motion = Motion(rig, rig.home, start - steps * rig.period)
        self.released_at = 0.0  # by the motion's time; the start, for a ball that never waits
        for step in range(-steps, 0):
            self.look(start + step * rig.period, rig.home)
            self.motion.accelerate(self.motion.brake_request)
        if not rig.record.start.is_waiting:
            self.released_at = self.motion.time

    def look(self, now: float, positions: Array) -> None:
        while self._next < len(self._stamps) and self._arrivals[self._next] <= now:
            stamp, point = self._stamps[self._next], self._points[self._next]
            self.is_accepted[self._next] = self.motion.see(stamp, point, now)
            self._next += 1
        motion, tracker = self.motion, self.motion.tracker
        motion.perceive(now, positions)
        if tracker.ball.is_waiting:
            self.released_at = motion.time + motion.rig.period
        # The arm does not wait for the release, nor brake for a ball that the tracker imagines.
        motion.controller.is_idle = bool(self._stamps) and tracker.predicted.is_carried
