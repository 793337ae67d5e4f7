"""One attempt: reset, move as a policy says, and brake."""

from functools import partial

import numpy as np

from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, brake, hold
from rl_robot.deploy.reasons import Reason, is_lagging
from rl_robot.deploy.routine import Routine
from rl_robot.deploy.station import Station
from rl_robot.policies.interface import Act, Policy

LAST_LOOK = 0.2  # s at rest, so that the bag too shows the whole of the hold
HELD = Reason("held", "Something held the ball in mid-air.")


class Attempt:
    def __init__(self, station: Station, policy: Policy) -> None:
        self._station, self._policy = station, policy
        policy.start()(np.zeros(station.rig.observation_size, np.float32))  # compiles

    def routine(self, *, is_dry: bool = False) -> Routine:
        moves = partial(self.run, act=self._policy.start(), is_dry=is_dry)
        return Routine("attempt", moves, needs_ball=True, is_dry=is_dry)

    def run(self, motion: Motion, act: Act, *, is_dry: bool = False) -> Move:
        station, procedure, verdict = self._station, self._station.procedure, motion.verdict
        yield from procedure.reset(motion, is_dry=is_dry)
        if is_dry:
            return
        trace = station.trace
        yield from trace.follow(motion, procedure.run_policy(motion, trace.begin(motion, act)))
        station.state, end = "braking", motion.now
        yield from trace.follow(motion, self._come_to_rest(motion))
        success, failure = procedure.results.values()
        station.result = success if verdict.is_success(motion.time) else failure
        if station.result == failure:
            course = trace.course(motion, end)
            station.reasons = [HELD] if verdict.was_held else procedure.explain(course, station.rig)
        if is_lagging(lag := motion.controller.path.lag, station.rig):
            station.warn(f"The arm trails its command by {1000 * lag:.0f} ms.")

    def _come_to_rest(self, motion: Motion) -> Move:
        yield from brake(motion)
        last_look = LAST_LOOK if motion.verdict.has_gone_in else 0
        yield from hold(motion, max(self._station.procedure.rest_time, last_look))
