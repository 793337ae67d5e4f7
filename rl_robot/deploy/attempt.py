"""One attempt: reset, swing as a policy says, and brake."""

import math
from functools import partial

import numpy as np

from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, brake
from rl_robot.deploy.reset import DELAY_WARNING, Reset
from rl_robot.deploy.routine import SWINGING, Routine
from rl_robot.deploy.station import Station
from rl_robot.deploy.verdict import has_gone_in, was_at_rim
from rl_robot.policies.interface import Act, Policy
from rl_robot.robots.action_map import ACTIONS
from rl_robot.tasks.observation import BALL_OFFSET, IN_CUP, OBSERVATION_SIZE, TIME

BRAKE = np.full(ACTIONS, np.nan)


class Attempt:
    def __init__(self, station: Station, policy: Policy) -> None:
        self._station, self._rig, self._reset = station, station.rig, Reset(station)
        policy.start()(np.zeros(OBSERVATION_SIZE, np.float32))  # compiles
        self._policy = policy

    def routine(self, *, is_dry: bool = False) -> Routine:
        moves = partial(self.run, act=self._policy.start(), is_dry=is_dry)
        return Routine("attempt", moves, needs_ball=True, is_dry=is_dry)

    def run(self, motion: Motion, act: Act, *, is_dry: bool = False) -> Move:
        yield from self._reset.run(motion, is_dry=is_dry)
        if not is_dry:
            yield from self._swing(motion, act)

    def _swing(self, motion: Motion, act: Act) -> Move:
        station, task, tracker = self._station, self._rig.task, motion.tracker
        station.state, start, has_flown, result = SWINGING, motion.time, False, "miss"
        while (is_in := has_gone_in(motion)) or motion.time - start < task.episode.duration:
            observation = motion.observation
            if not is_in:
                self._reset.check_ball(motion)
            elif motion.time - tracker.heard_at >= task.episode.hold_time:
                result = "catch"
                self._reset.note_catch()
                break
            x, y, height = observation[BALL_OFFSET:][:3]
            is_near_axis = math.hypot(x, y) < task.rig.string_length / 2
            has_flown |= height > task.rig.cup_depth and is_near_axis
            may_be_in = is_in or observation[IN_CUP] or was_at_rim(motion)
            if has_flown and height < -task.rig.cup_depth and not may_be_in:
                break  # it fell past the cup, and a policy knows no second try
            observation[TIME] = motion.time - start
            motion.act(BRAKE if is_in else act(observation))
            yield
        station.state = "braking"
        yield from brake(motion)
        station.result = result
        lag = motion.controller.path.lag
        if lag > self._rig.record.expected_lag + DELAY_WARNING:
            station.warn(f"The arm trails its command by {1000 * lag:.0f} ms.")
