"""The policy's swing, as it goes on the model, played slowly."""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.attempt import BRAKE
from rl_robot.deploy.lookout import GLANCE, prepare_to_move
from rl_robot.deploy.motion import Motion, with_string
from rl_robot.deploy.moves import Move, follow
from rl_robot.deploy.routine import Routine
from rl_robot.deploy.station import Station
from rl_robot.planning.model import roll_out
from rl_robot.policies.interface import Policy
from rl_robot.robots.kinematics import pose_at
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.tasks.observation import IN_CUP
from rl_robot.tasks.rig import Rig

SLOWDOWN = 5


class Rehearsal:
    def __init__(self, station: Station, policy: Policy) -> None:
        self._station, self._policy = station, policy

    def routine(self) -> Routine:
        """The swing is planned for the string as it is seen now, or else as last measured."""
        station, rig = self._station, self._station.rig
        cup = pose_at(rig.record.arm, station.joints.positions).tool
        station.note_length(
            station.find_ball(station.joints.stamp - GLANCE - station.ball.delay, cup)
        )
        self._rig = with_string(rig, station.string_length)
        return Routine("rehearsal", self._run, prepare=self._plan)

    def _plan(self) -> None:
        self._points = _slow_swing(self._policy, self._rig)

    def _run(self, motion: Motion) -> Move:
        station = self._station
        yield from prepare_to_move(station, motion)
        yield from station.go_home(motion)
        station.state = "rehearsing"
        yield from follow(motion, self._points, "of the swing")
        yield from station.go_home(motion)
        station.result = "rehearsed"


def _slow_swing(policy: Policy, rig: Rig) -> Array:
    """(steps, joints) control points."""
    conditions = draw_conditions(rig.settings, np.random.default_rng(0), 1)
    conditions["string_length"] = rig.settings.rig.string_length
    conditions["ball_offset"] = 0, 0, -rig.settings.rig.string_length
    act = policy.start()
    rollouts = roll_out(rig, conditions, lambda _, __, seen: act(seen))
    # Observations hold only the driven joints, and the limiter may part the others from them.
    motion, points = Motion(rig, rig.home, 0.0), [rig.home]
    for step in range(rollouts.lengths[0]):
        is_in_cup = rollouts.observations[step, 0, IN_CUP]
        motion.act(BRAKE if is_in_cup else rollouts.actions[step, 0])
        points.append(motion.end_state()[0])
    # Stretching a cubic B-spline's velocity takes three passes of a box filter.
    steps = np.diff(points, axis=0).repeat(SLOWDOWN, axis=0) / SLOWDOWN
    for _ in range(3):
        steps = np.apply_along_axis(np.convolve, 0, steps, np.full(SLOWDOWN, 1 / SLOWDOWN))
    return np.asarray(rig.home + steps.cumsum(axis=0))
