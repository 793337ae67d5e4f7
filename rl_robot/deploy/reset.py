"""What comes before an episode: go home, empty the cup, and let the ball come to rest."""

import math
from collections.abc import Generator

import numpy as np

from rl_robot.deploy.fault import Fault
from rl_robot.deploy.hanging import (
    DELAY_WARNING,
    LENGTH_RANGE,
    Hanging,
    judge_hanging,
    sighting_noise,
    watch_time,
)
from rl_robot.deploy.lookout import look_for_ball, make_room
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Damper, Move, go_to, hold, tipping_poses
from rl_robot.deploy.station import Station
from rl_robot.robots.ball import swing_period
from rl_robot.tasks.observation import BALL_VELOCITY

TIPPING_SPEED = 1.2  # rad/s
TIPPING_PATIENCE = 2.0  # s for the ball to drop
STILL_SLACK = 1.15  # on the start angle, for noise
NOISE_SLACK = 5  # standard deviations of a sighting
DAMPED_SPEED = 0.06  # m/s


class Reset:
    def __init__(self, station: Station) -> None:
        self._station, self._rig = station, station.rig
        self._damper, self._tipping_poses = Damper(self._rig), tipping_poses(self._rig)
        self._length = self._rig.settings.rig.string_length
        self._swing_period = swing_period(self._length)
        task = self._rig.settings
        blur = NOISE_SLACK * sighting_noise(task)
        self._widest_swing = STILL_SLACK * task.episode.start_angle * self._length + blur

    def note_decoy(self, motion: Motion) -> None:
        """So that the next start does not take a marker below the cup for the hanging ball."""
        if motion.verdict.has_gone_in:
            self._station.decoy = self._station.ball.position

    def run(self, motion: Motion, *, is_dry: bool = False) -> Move:
        """A ball that is not in sight counts as in the cup. A dry run ends before any motion."""
        station = self._station
        if not (yield from self._find_ball(motion)):
            # Unless it was measured, the string may be the longest that this node would accept.
            make_room(station, motion, station.string_length or LENGTH_RANGE[1] * self._length)
            if is_dry:
                station.result = "dry run: the ball is not in sight, so it would tip the cup"
                return
            yield from station.go_home(motion)
            yield from self._empty_cup(motion)
            if not (yield from self._find_ball(motion)):
                raise Fault(
                    "The ball is lost: it was not seen hanging after tipping the cup. "
                    "Check the sensor, or call ~/calibrate."
                )
        elif is_dry and np.abs(motion.end_state()[0] - self._rig.home).max() > 0.01:
            next(station.go_home(motion), None)  # checks the whole path
            station.result = "dry run: the path is free, and it would go home"
            return
        else:
            yield from station.go_home(motion)
        station.decoy = None
        yield from self._settle(motion, may_damp=not is_dry)
        if is_dry:
            station.result = "dry run: all is ready, and it would swing"

    def _find_ball(self, motion: Motion) -> Generator[None, None, bool]:
        """Whether it is in sight. If so, the arm stands still until it hangs as a ball should."""
        station = self._station
        deadline = motion.time + station.settings.guards.settle_timeout
        while hanging := (yield from look_for_ball(station, motion)):
            if hanging.is_above or (hanging.error and motion.time > deadline):
                raise Fault(hanging.error)
            self._measure(motion, hanging)
            if not hanging.error:
                return True
            if hanging.is_taut:
                station.warn(hanging.error)
        return False

    def _measure(self, motion: Motion, hanging: Hanging) -> None:
        station = self._station
        station.note_length(hanging)
        make_room(station, motion, station.string_length)

    def _empty_cup(self, motion: Motion) -> Move:
        self._station.state, motion.verdict.has_gone_in = "tipping", True
        for pose in self._tipping_poses:
            try:
                yield from go_to(motion, pose, TIPPING_SPEED, "that tips the cup")
                break
            except Fault:  # raised before it moves, so another pose may do
                continue
        else:
            raise Fault("No free path tips the cup. Take the ball out by hand.")
        until = motion.time + TIPPING_PATIENCE
        while motion.verdict.has_gone_in and motion.time < until:
            yield from hold(motion, self._rig.period)
        yield from go_to(motion, self._rig.home, TIPPING_SPEED, "home")

    def _settle(self, motion: Motion, *, may_damp: bool) -> Move:
        """Return once the ball hangs still, at about the string's length, below the cup."""
        station = self._station
        deadline = motion.time + station.settings.guards.settle_timeout
        widest = self._widest_swing
        while True:
            station.state = "waiting"
            motion.restart_tracker()
            station.sightings.clear()
            until, swing = motion.time + watch_time(self._rig.settings), 0.0
            low, high = np.full(2, np.inf), np.full(2, -np.inf)
            while motion.time < until and swing <= widest:
                yield from hold(motion, self._rig.period)
                self.check_ball(motion)
                if station.sightings:
                    # Half the range, since an offset of the sensor drops out of that.
                    place = motion.tracker.position[:2]
                    low, high = np.minimum(low, place), np.maximum(high, place)
                    swing = (high - low).max() / 2
            if swing <= widest:
                problem = self._judge(motion)
                if not problem:
                    return
            else:
                problem = "The ball does not hang still."
                if may_damp:
                    yield from self._damp(motion, deadline)
            if motion.time > deadline:
                raise Fault(problem)
            if swing <= widest:
                station.warn(problem)

    def _judge(self, motion: Motion) -> str:
        """What stops the swing, if anything. Smaller errors only warn."""
        station, task = self._station, self._rig.settings
        hanging = judge_hanging(np.array(station.sightings)[:, 1:] - motion.measured.tool, task)
        self._measure(motion, hanging)
        if hanging.error:
            return hanging.error
        for warning in hanging.warnings:
            station.warn(warning)
        if station.ball.delay > task.sensing.delay[1] + DELAY_WARNING:
            station.warn(f"Sightings arrive {1000 * station.ball.delay:.0f} ms late.")
        return ""

    def _damp(self, motion: Motion, deadline: float) -> Move:
        self._station.state, lively_at = "damping", motion.time
        # An open-loop policy needs the ball stiller than its speed can be measured, so wait longer.
        halvings = max(
            math.log2(DAMPED_SPEED * self._swing_period / math.pi / self._widest_swing), 0
        )
        while motion.time < min(lively_at + (0.5 + halvings) * self._swing_period, deadline):
            self.check_ball(motion)
            if np.linalg.norm(motion.observation[BALL_VELOCITY:][:3]) > DAMPED_SPEED:
                lively_at = motion.time
            motion.act(self._damper.act(motion.observation))
            yield
        yield from self._station.go_home(motion)

    def check_ball(self, motion: Motion) -> None:
        silence = motion.time - motion.tracker.heard_at
        if silence > self._station.settings.guards.ball_timeout:
            raise Fault(f"The ball is lost: no good sighting for {silence:.2f} s.")
