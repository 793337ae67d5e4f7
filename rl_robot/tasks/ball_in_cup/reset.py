"""What comes before an episode: go home, empty the cup, and let the ball come to rest."""

import math
from collections.abc import Generator

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, go_to, hold, tool_jacobian
from rl_robot.deploy.station import Station
from rl_robot.deploy.strangers import sighting_noise
from rl_robot.robots.kinematics import pose_at
from rl_robot.tasks.ball_in_cup.hanging import LENGTH_RANGE, cup_settings, judge_hanging, watch_time
from rl_robot.tasks.ball_in_cup.lookout import Lookout
from rl_robot.tasks.ball_in_cup.observation import BALL_VELOCITY
from rl_robot.tasks.ball_in_cup.physics import swing_period
from rl_robot.tasks.rig import Rig

TIPPING_SPEED = 1.2  # rad/s
TIPPING_PATIENCE = 2.0  # s for the ball to drop
STILL_SLACK = 1.15  # on the start angle, for noise
NOISE_SLACK = 5  # standard deviations of a sighting
DAMPED_SPEED = 0.06  # m/s
TIPPED = -0.6  # the vertical part of the opening's direction, at which the ball must roll out
DAMPING_GAIN = 3.5  # 1/s, from the ball's relative velocity to the cup's acceleration
DAMPING_LIMIT = 1.0  # m/s²
CENTRING_RATE = 1.6  # 1/s; well below the pendulum's frequency


class Reset:
    def __init__(self, station: Station, lookout: Lookout) -> None:
        self._station, self._rig, self._lookout = station, station.rig, lookout
        self._damper, self._tipping_poses = Damper(self._rig), tipping_poses(self._rig)
        self._task = task = cup_settings(self._rig)
        self._length = task.rig.string_length
        self._swing_period = swing_period(self._length)
        blur = NOISE_SLACK * sighting_noise(task)
        self._widest_swing = STILL_SLACK * task.episode.start_angle * self._length + blur

    def run(self, motion: Motion, *, is_dry: bool = False) -> Move:
        """A ball that is not in sight counts as in the cup. A dry run ends before any motion."""
        station, lookout = self._station, self._lookout
        if not (yield from self._find_ball(motion)):
            # Unless it was measured, the string may be the longest that this node would accept.
            lookout.make_room(motion, lookout.string_length or LENGTH_RANGE[1] * self._length)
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
        elif is_dry and station.plans_homing(motion):
            return
        else:
            yield from station.go_home(motion)
        lookout.decoy = None
        yield from self._settle(motion, may_damp=not is_dry)
        if is_dry:
            station.result = "dry run: all is ready, and it would swing"

    def _find_ball(self, motion: Motion) -> Generator[None, None, bool]:
        """Whether it is in sight. If so, the arm stands still until it hangs as a ball should."""
        station = self._station
        deadline = motion.time + station.settings.guards.settle_timeout
        while hanging := (yield from self._lookout.look_for_ball(motion)):
            if hanging.is_above or (hanging.error and motion.time > deadline):
                raise Fault(hanging.error)
            self._lookout.measure(motion, hanging)
            if not hanging.error:
                return True
            if hanging.is_taut:
                station.warn(hanging.error)
        return False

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
            until, swing = motion.time + watch_time(self._task), 0.0
            low, high = np.full(2, np.inf), np.full(2, -np.inf)
            while motion.time < until and swing <= widest:
                yield from hold(motion, self._rig.period)
                station.check_ball(motion)
                if station.sightings:
                    # Half the range, since an offset of the sensor drops out of that.
                    place = motion.tracker.ball.position[:2]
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
        station = self._station
        hanging = judge_hanging(np.array(station.sightings) - motion.measured.tool, self._task)
        self._lookout.measure(motion, hanging)
        if hanging.error:
            return hanging.error
        for warning in hanging.warnings:
            station.warn(warning)
        station.warn_of_delay()
        return ""

    def _damp(self, motion: Motion, deadline: float) -> Move:
        self._station.state, lively_at = "damping", motion.time
        # An open-loop policy needs the ball stiller than its speed can be measured, so wait longer.
        halvings = max(
            math.log2(DAMPED_SPEED * self._swing_period / math.pi / self._widest_swing), 0
        )
        while motion.time < min(lively_at + (0.5 + halvings) * self._swing_period, deadline):
            self._station.check_ball(motion)
            if np.linalg.norm(motion.observation[BALL_VELOCITY:][:3]) > DAMPED_SPEED:
                lively_at = motion.time
            motion.act(self._damper.act(motion.observation))
            yield
        yield from self._station.go_home(motion)


def tipping_poses(rig: Rig) -> list[Array]:
    """Poses that pour the ball out by turning one joint from home, least cup travel first."""
    limits, found = rig.record.limits, []
    for joint, unit in enumerate(np.eye(len(rig.home))):
        for direction in (1, -1):
            for angle in direction * np.arange(1.6, 3.2, 0.1):
                positions = rig.home + angle * unit
                pose = pose_at(rig.record.arm, positions)
                if (
                    limits.lower[joint] < positions[joint] < limits.upper[joint]
                    and pose.normal[2] < TIPPED
                ):
                    found.append((np.linalg.norm(pose.tool - rig.home_pose.tool), positions))
                    break
    return [positions for _, positions in sorted(found, key=lambda each: each[0])]


class Damper:
    """Accelerates the cup along the ball's relative velocity, which always takes energy out.

    It uses no position of the ball, so an offset of the sensor does not matter.
    """

    def __init__(self, rig: Rig) -> None:
        self._inverse = np.linalg.inv(tool_jacobian(rig, rig.home_pose))
        self._entries, self._actions = rig.entries, rig.record.actions

    def act(self, observation: Array) -> Array:
        push = DAMPING_GAIN * observation[BALL_VELOCITY:][:3]
        push /= max(np.linalg.norm(push) / DAMPING_LIMIT, 1)
        velocity = observation[self._entries["joint_velocity"]] * self._actions.velocity
        offset = observation[self._entries["joint_offset"]]
        centring = CENTRING_RATE * (CENTRING_RATE * offset + 2 * velocity)
        return np.asarray((self._inverse @ push - centring) / self._actions.acceleration)
