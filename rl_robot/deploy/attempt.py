"""One attempt: reset, swing as a policy says, and brake."""

import math
from functools import partial

import numpy as np

from rl_robot.deploy.hanging import DELAY_WARNING
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, brake, hold
from rl_robot.deploy.reset import Reset
from rl_robot.deploy.routine import SWINGING, Routine
from rl_robot.deploy.station import Station
from rl_robot.policies.interface import Act, Policy
from rl_robot.robots.action_map import ACTIONS
from rl_robot.tasks.observation import BALL_OFFSET, IN_CUP, OBSERVATION_SIZE, TIME

BRAKE = np.full(ACTIONS, np.nan)
LAST_LOOK = 0.2  # s at rest, so that the bag too shows the whole of the hold
HOLDING_PATIENCE = 3  # hold times, for a ball that goes in at the last moment and bounces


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
        station, task, verdict = self._station, self._rig.settings, motion.verdict
        station.state, start, has_flown = SWINGING, motion.time, False
        while not verdict.is_held(motion.time):
            observation, is_in = motion.observation, verdict.has_gone_in
            overtime = HOLDING_PATIENCE * task.episode.hold_time if is_in else 0.0
            if motion.time - start >= task.episode.duration + overtime:
                break
            self._reset.note_decoy(motion)
            x, y, height = observation[BALL_OFFSET:][:3]
            is_near_axis = math.hypot(x, y) < task.rig.string_length / 2
            has_flown |= height > task.rig.cup_depth and is_near_axis
            is_past = has_flown and height < -task.rig.cup_depth
            if not verdict.may_be_in:
                self._reset.check_ball(motion)
                if is_past and not observation[IN_CUP]:
                    break  # a policy knows no second try
            observation[TIME] = motion.time - start
            motion.act(BRAKE if is_in or is_past else act(observation))
            yield
        station.state = "braking"
        yield from brake(motion)
        if verdict.has_gone_in:
            yield from hold(motion, LAST_LOOK)
        station.result = "catch" if verdict.is_held(motion.time) else "miss"
        lag = motion.controller.path.lag
        if lag > self._rig.record.expected_lag + DELAY_WARNING:
            station.warn(f"The arm trails its command by {1000 * lag:.0f} ms.")
