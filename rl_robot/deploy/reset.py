"""What comes before an episode: go home, empty the cup, and let the ball come to rest."""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Damper, Move, go_to, hold, tipping_poses
from rl_robot.deploy.station import Station
from rl_robot.deploy.verdict import near_cup
from rl_robot.robots.ball import swing_period
from rl_robot.tasks.observation import BALL_VELOCITY
from rl_robot.tasks.tracker import NOISE_FLOOR

TIPPING_SPEED = 1.2  # rad/s
TIPPING_PATIENCE = 2.0  # s for the ball to drop
LONGEST_WATCH = 1.4  # s; a full period of the swing is watched, if it is no longer
STILL_SLACK = 1.15  # on the start angle, for noise
NOISE_SLACK = 5  # standard deviations of a sighting
DAMPED_SPEED = 0.06  # m/s
LENGTH_RANGE = (0.75, 1.3)  # shares of the string's length, outside which it will not swing
LENGTH_WARNING, OFFSET_WARNING, OFFSET_LIMIT = 0.02, 0.01, 0.06  # m
DELAY_WARNING = 0.02  # s beyond what training saw


class Reset:
    def __init__(self, station: Station) -> None:
        self._station, self._rig = station, station.rig
        self._damper, self._tipping_poses = Damper(self._rig), tipping_poses(self._rig)
        self._length = self._rig.task.rig.string_length
        self._swing_period = swing_period(self._length)
        task = self._rig.task
        blur = NOISE_SLACK * max(task.sensing.noise, NOISE_FLOOR)
        self._widest_swing = STILL_SLACK * task.episode.start_angle * self._length + blur

    def note_catch(self) -> None:
        """The ball is in the cup until it is seen again, wherever it was seen last."""
        self._station.caught_sighting = self._station.ball.moved_at

    def is_ball_in_cup(self, cup: Array) -> bool:
        """A ball that was never seen counts as hidden there. Tipping finds out."""
        ball = self._station.ball
        if ball.position is None or ball.moved_at == self._station.caught_sighting:
            return True
        return self._is_over_cup(np.subtract(ball.position, cup))

    def _is_over_cup(self, offset: Array) -> bool:
        return bool(offset[2] > 0 and np.linalg.norm(offset) < near_cup(self._rig.task.rig))

    def run(self, motion: Motion, *, is_dry: bool = False) -> Move:
        """A dry run ends where the arm would first move."""
        station = self._station
        if self.is_ball_in_cup(motion.measured.cup):
            if is_dry:
                station.result = "dry run: the ball is not in sight, so it would tip the cup"
                return
            yield from station.go_home(motion)
            yield from self._empty_cup(motion)
        else:
            station.state = "waiting"
            while not station.sightings:
                self.check_ball(motion)
                yield from hold(motion, self._rig.period)
            if is_dry and np.abs(motion.end_state()[0] - self._rig.home).max() > 0.01:
                next(station.go_home(motion), None)  # checks the whole path
                station.result = "dry run: the path is free, and it would go home"
                return
            yield from station.go_home(motion)
        yield from self._settle(motion, may_damp=not is_dry)
        if is_dry:
            station.result = "dry run: all is ready, and it would swing"

    def _empty_cup(self, motion: Motion) -> Move:
        station = self._station
        station.state = "tipping"
        for pose in self._tipping_poses:
            try:
                yield from go_to(motion, pose, TIPPING_SPEED, "that tips the cup")
                break
            except Fault:  # raised before it moves, so another pose may do
                continue
        else:
            raise Fault("No free path tips the cup. Take the ball out by hand.")
        until = motion.time + TIPPING_PATIENCE
        while self.is_ball_in_cup(motion.measured.cup) and motion.time < until:
            yield from hold(motion, self._rig.period)
        yield from go_to(motion, self._rig.home, TIPPING_SPEED, "home")
        if self.is_ball_in_cup(motion.measured.cup):
            raise Fault(
                "The ball is lost: it was not seen after tipping the cup. Check the sensor."
            )

    def _settle(self, motion: Motion, *, may_damp: bool) -> Move:
        """Return once the ball hangs still, at about the string's length, below the cup."""
        station = self._station
        deadline = motion.time + station.settings.guards.settle_timeout
        widest = self._widest_swing
        while True:
            station.state = "waiting"
            motion.restart_tracker()
            station.sightings.clear()
            until, swing = motion.time + min(self._swing_period, LONGEST_WATCH), 0.0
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
                offsets = np.array(station.sightings)[:, 1:] - motion.measured.cup
                problem = self._judge_hanging(offsets, (low + high) / 2 - motion.measured.cup[:2])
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

    def _judge_hanging(self, offsets: Array, centre: Array) -> str:
        """What stops the swing, if anything. Smaller errors only warn."""
        length, aside = np.median(np.linalg.norm(offsets, axis=1)), np.linalg.norm(centre)
        about_length = f"The ball hangs at {length:.3f} m, not {self._length:.3f} m"
        about_offset = f"The ball is seen {1000 * aside:.0f} mm beside the cup's axis"
        if length < LENGTH_RANGE[0] * self._length:
            return f"{about_length}: the string is tangled or too short."
        if length > LENGTH_RANGE[1] * self._length:
            return f"{about_length}. Check rig.string_length and ball_sensor."
        if aside > OFFSET_LIMIT:
            return f"{about_offset}. Check ball_sensor, or call ~/calibrate."
        warn, delay = self._station.warn, self._station.ball.delay
        if abs(length - self._length) > LENGTH_WARNING:
            warn(f"{about_length}.")
        if aside > OFFSET_WARNING:
            warn(f"{about_offset}.")
        if delay > self._rig.task.sensing.delay[1] + DELAY_WARNING:
            warn(f"Sightings arrive {1000 * delay:.0f} ms late.")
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
            if self._is_over_cup(np.array(motion.last_offset)):
                self.note_catch()  # so that the next start looks for it there
            raise Fault(f"The ball is lost: no good sighting for {silence:.2f} s.")
