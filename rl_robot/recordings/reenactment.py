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
from rl_robot.robots.action_map import ACTIONS, RECOVERY_RATE
from rl_robot.tasks import observation as index
from rl_robot.tasks.rig import Rig

WARM_UP_TIME = 0.4  # s in which the tracker finds the ball before the first step
AT_HOME = 0.02  # rad
FAITHFUL = 0.005  # m by which the cup may stray from the recorded path without remark

JointMap = Callable[[Array], Array]  # from recorded (samples, joints) to those that start at home


@dataclass(frozen=True)
class Reenactment:
    observations: Array  # (steps + 1, OBSERVATION_SIZE), up to the catch if there is one
    is_accepted: Array  # for each sighting, whether the tracker used it
    is_held: bool  # the ball went in through the rim and stayed for the hold time
    stray: float  # m from the recorded cup path at most, until the ball goes in

    @property
    def actions(self) -> Array:
        """As the limiter let them through."""
        return self.observations[1:, index.JOINT_ACCELERATION :][:, :ACTIONS].clip(-1, 1)


def reenact(reference: Reference, sightings: Sightings, rig: Rig) -> Reenactment:
    """The driven joints copy their recorded motion, unless that gives the cup another path."""
    start = reference.waypoints[0, 0]
    shift = rig.home_pose.tool - tool_poses(rig, start[None])[0][0]

    def copied(positions: Array) -> Array:
        return np.asarray(positions + (rig.home - start))

    def mapped(positions: Array) -> Array:
        return driven_positions(rig, tool_poses(rig, positions)[0] + shift)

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
    motion = viewer.motion
    waypoint = motion.controller.waypoint[0, : len(rig.home)]
    observations = np.empty((len(times), index.OBSERVATION_SIZE), np.float32)
    commanded = np.empty((len(times) - 1, len(rig.home)))
    for step, time in enumerate(times.tolist()):
        viewer.look(time, measured[step])
        observations[step] = motion.observation
        is_held = step > 0 and motion.verdict.is_held(motion.time)
        if is_held or step == len(commanded):
            break
        motion.act(aims[step] - gains @ motion.observation[: index.JOINT_ACCELERATION])
        commanded[step] = waypoint

    observations = observations[: step + 1]
    longest = task.episode.duration + task.episode.hold_time  # no policy sees a later time
    observations[:, index.TIME] = np.minimum(rig.period * np.arange(step + 1), longest)
    free = int(np.append(observations[:-1, index.IN_CUP], 1).argmax())  # after that it brakes
    wanted = tool_poses(rig, reference.waypoints[lead + 1 :, 0][:free])[0] + shift
    errors = np.linalg.norm(tool_poses(rig, commanded[:free])[0] - wanted, axis=1)
    return Reenactment(observations, viewer.is_accepted, is_held, float(errors.max(initial=0)))


def _steering(reference: Reference, joint_map: JointMap, rig: Rig) -> tuple[Array, Array]:
    """Step k's action is `aims[k] - gains @ (the observed joint offsets and velocities)`.

    It is the recorded acceleration, with feedback that catches up after a limit held it back.
    """
    positions, _, accelerations = reference.waypoints.swapaxes(0, 1)
    control_points = joint_map(positions - accelerations * rig.period**2 / 6)
    driven, limits = rig.action_map.driven, rig.record.limits
    points = (control_points - rig.home)[rig.settings.control.lead_steps :, driven]
    points = np.vstack([points, 2 * points[-1] - points[-2]])
    velocities = np.diff(points, axis=0) / rig.period
    stiffness, damping = RECOVERY_RATE**2, 2 * RECOVERY_RATE
    aims = np.diff(velocities, axis=0) / rig.period
    aims += stiffness * points[1:-1] + damping * velocities[:-1]
    gains = np.hstack([stiffness * np.eye(ACTIONS), damping * np.diag(limits.velocity[driven])])
    return aims / limits.acceleration[driven], gains / limits.acceleration[driven, None]


class _Viewer:
    """A motion that rests at home until `start`, and gets the sightings as they arrived."""

    def __init__(self, sightings: Sightings, shift: Array, start: float, rig: Rig) -> None:
        self._next = 0
        self._stamps, self._arrivals = sightings.stamps.tolist(), sightings.arrivals.tolist()
        self._points = list(map(tuple, (sightings.positions + shift).tolist()))
        self.is_accepted = np.zeros(len(self._stamps), bool)
        steps = round(WARM_UP_TIME / rig.period)
        self.motion = Motion(rig, rig.home, start - steps * rig.period)
        for step in range(-steps, 0):
            self.look(start + step * rig.period, rig.home)
            self.motion.accelerate(self.motion.brake_request)

    def look(self, now: float, positions: Array) -> None:
        while self._next < len(self._stamps) and self._arrivals[self._next] <= now:
            stamp, point = self._stamps[self._next], self._points[self._next]
            self.is_accepted[self._next] = self.motion.see(stamp, point, now)
            self._next += 1
        self.motion.perceive(now, positions)
        if not self._stamps:  # or the ball that the tracker imagines could make it brake
            self.motion.controller.is_in_cup = False
