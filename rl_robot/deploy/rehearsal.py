"""The policy's motion, as it goes on the model, played slowly."""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, brake, follow
from rl_robot.deploy.routine import Routine
from rl_robot.deploy.station import Station
from rl_robot.planning.model import roll_out
from rl_robot.policies.interface import Policy
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.tasks.rig import Rig

SLOWDOWN = 5
LONGEST = 4.0  # s that are played of a task that goes on


class Rehearsal:
    def __init__(self, station: Station, policy: Policy) -> None:
        self._station, self._policy = station, policy

    def routine(self) -> Routine:
        self._rig = self._station.procedure.rehearsal_rig()
        return Routine("rehearsal", self._run, prepare=self._plan)

    def _plan(self) -> None:
        self._points = _slow_motion(self._policy, self._rig)

    def _run(self, motion: Motion) -> Move:
        station = self._station
        yield from station.procedure.prepare_to_move(motion)
        yield from station.go_home(motion)
        station.state = "rehearsing"
        yield from follow(motion, self._points, "of the policy")
        yield from station.go_home(motion)
        station.result = "rehearsed"


def _slow_motion(policy: Policy, rig: Rig) -> Array:
    """(steps, joints) control points."""
    conditions = draw_conditions(rig, np.random.default_rng(0), 1)
    conditions["ball"], act = rig.record.start, policy.start()
    most = 0 if rig.task.plans_once else min(round(LONGEST / rig.period), rig.episode_steps)
    rollouts = roll_out(rig, conditions, lambda _, __, observation: act(observation), most)
    # Observations hold only the driven joints, and the limiter may part the others from them.
    motion, points = Motion(rig, rig.home, 0.0), [rig.home]
    for step in range(rollouts.lengths[0]):
        motion.act(rollouts.actions[step, 0] if rollouts.is_acting[step, 0] else None)
        points.append(motion.end_state()[0])
    points += [motion.end_state()[0] for _ in brake(motion)]
    # Stretching a cubic B-spline's velocity takes three passes of a box filter.
    steps = np.diff(points, axis=0).repeat(SLOWDOWN, axis=0) / SLOWDOWN
    for _ in range(3):
        steps = np.apply_along_axis(np.convolve, 0, steps, np.full(SLOWDOWN, 1 / SLOWDOWN))
    return np.asarray(rig.home + steps.cumsum(axis=0))
