"""One attempt: reset, swing as a policy says, and brake."""

import math
from functools import partial

import numpy as np

from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, brake
from rl_robot.deploy.reset import DELAY_WARNING, Reset
from rl_robot.deploy.routine import Routine
from rl_robot.deploy.station import Station
from rl_robot.policies.interface import Act, Policy
from rl_robot.robots.action_map import ACTIONS
from rl_robot.tasks.observation import BALL_OFFSET, IN_CUP, OBSERVATION_SIZE, TIME
from rl_robot.tasks.tracker import SILENT_SIGHTINGS

AT_RIM = 2.0  # cup radii from the rim's centre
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
        station.state, start, has_flown, result = "swinging", motion.time, False, "miss"
        while (
            has_gone_in := self._has_gone_in(motion)
        ) or motion.time - start < task.episode.duration:
            observation = motion.observation
            if not has_gone_in:
                self._reset.check_ball(motion)
            elif motion.time - tracker.heard_at >= task.episode.hold_time:
                result = "catch"
                self._reset.note_catch()
                break
            x, y, height = observation[BALL_OFFSET:][:3]
            is_near_axis = math.hypot(x, y) < task.rig.string_length / 2
            has_flown |= height > task.rig.cup_depth and is_near_axis
            may_be_in = has_gone_in or observation[IN_CUP] or self._was_at_rim(motion)
            if has_flown and height < -task.rig.cup_depth and not may_be_in:
                break  # it fell past the cup, and a policy knows no second try
            observation[TIME] = motion.time - start
            motion.act(BRAKE if has_gone_in else act(observation))
            yield
        station.state = "braking"
        yield from brake(motion)
        station.result = result
        lag = motion.controller.path.lag
        if lag > self._rig.record.expected_lag + DELAY_WARNING:
            station.warn(f"The arm trails its command by {1000 * lag:.0f} ms.")

    def _has_gone_in(self, motion: Motion) -> bool:
        """A ball that vanished far above the cup is lost, wherever it was heading.

        One that vanished at the rim is in, even if the tracker did not foresee its bounce.
        """
        tracker, task = motion.tracker, self._rig.task
        is_hidden = motion.time - tracker.heard_at > 2 * SILENT_SIGHTINGS / task.sensing.rate
        height = self._station.sightings[-1][3] - motion.measured.cup[2]
        is_foreseen = tracker.is_caught and height < self._reset.near_cup
        return bool(is_foreseen or (is_hidden and self._was_at_rim(motion)))

    def _was_at_rim(self, motion: Motion) -> bool:
        rig = self._rig.task.rig
        return math.dist(motion.last_offset, (0, 0, rig.cup_depth)) < AT_RIM * rig.cup_radius
