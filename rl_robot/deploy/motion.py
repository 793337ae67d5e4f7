"""One stream of commands, from rest to rest, with the tracker that runs beside it."""

import math
from typing import NamedTuple

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, boxed, kernel, new_record
from rl_robot.core.vectors import Vector, load, subtract
from rl_robot.robots.action_map import ACTIONS
from rl_robot.robots.command import COMMAND, HISTORY, newest_state, read_waypoint
from rl_robot.robots.kinematics import POSE, place_arm
from rl_robot.robots.limiter import extend_command
from rl_robot.robots.rig import Rig
from rl_robot.tasks.controller import CONTROLLER, accelerate, act_boxed, observe, start_controller
from rl_robot.tasks.cup_path import correct_path, cup_at
from rl_robot.tasks.observation import OBSERVATION_SIZE
from rl_robot.tasks.referee import is_inside
from rl_robot.tasks.tracker import add_sighting, start_tracker

RESENT_TIME = 0.14  # s of the past in each message; covers a driver's clock that is behind


class Trajectory(NamedTuple):
    """Waypoint i is due at `origin + (first + i) * period`. The last one is at rest."""

    origin: float
    first: int
    waypoints: Array  # (count, 3, joints): position, velocity and acceleration


class Motion:
    """Its own time starts at `origin`, and advances by one step with each command."""

    def __init__(self, rig: Rig, positions: Array, origin: float) -> None:
        self.rig, self.origin, self.steps = rig, origin, 0
        self.controller = new_record(CONTROLLER)
        start_controller(self.controller, rig.record, _plain(positions))
        self.tracker = self.controller.tracker
        self.observation = np.zeros(OBSERVATION_SIZE, np.float32)
        # From the cup as it was then, and even if the tracker took a bounce for an outlier.
        self._last_seen = self.last_offset = (math.inf, math.inf, math.inf)
        self.tracked_height = math.inf  # likewise, of the last sighting that the tracker took
        self.measured = new_record(POSE)
        place_arm(rig.record.arm, _plain(positions), self.measured)
        self.brake_request = np.full(len(positions), np.nan)
        self._records = boxed(self.controller), boxed(rig.record)
        self._spare, self._measured = np.zeros(1, COMMAND), boxed(self.measured)
        limits, joints = rig.record.limits, len(positions)
        braking_time = (limits.velocity[:joints] / limits.acceleration[:joints]).max()
        self._waypoints = np.zeros((HISTORY + math.ceil(braking_time / rig.period), 3, joints))

    @property
    def time(self) -> float:
        return self.steps * self.rig.period

    @property
    def now(self) -> float:
        """`time` on the node's clock."""
        return self.origin + self.time

    def restart_tracker(self) -> None:
        start_tracker(self.tracker, self.rig.record, load(self.measured.cup), self.time)

    def see(self, stamp: float, seen: Vector, now: float) -> bool:
        """Offer the tracker a sighting. Times are the node's."""
        x, y, z = map(float, seen)
        is_used, offset = _see(*self._records, stamp - self.origin, (x, y, z), now - self.origin)
        if seen != self._last_seen:  # motion capture repeats its last pose when it loses the ball
            self._last_seen, self.last_offset = seen, offset
        if is_used:
            self.tracked_height = offset[2]
        return is_used

    def perceive(self, stamp: float, positions: Array) -> None:
        """Update `measured` and `observation` from joint positions."""
        stamp, positions = stamp - self.origin, _plain(positions)
        _perceive(*self._records, self._measured, stamp, positions, self.time, self.observation)

    def act(self, action: Array) -> None:
        act_boxed(*self._records, _plain(action, np.float32))
        self.steps += 1

    def accelerate(self, request: Array) -> None:
        _accelerate(*self._records, _plain(request))
        self.steps += 1

    def end_state(self) -> Array:
        """(3, joints): the last control point, with the velocity and acceleration before it."""
        state = np.empty((3, len(self.brake_request)))
        _end_state(self._records[0], state)
        return state

    def can_follow(self, requests: Array, end: Array) -> bool:
        """Whether the limiter would let all these steps through, to arrive at `end`."""
        return _can_follow(*self._records, self._spare, _plain(requests), _plain(end))

    def trajectory(self) -> Trajectory:
        """The recent past, the steps that are fixed, and braking to rest after them."""
        first = self.steps - 1 - math.ceil(RESENT_TIME / self.rig.period)
        count = _plan_message(
            *self._records, self._spare, self.brake_request, first, self._waypoints
        )
        return Trajectory(self.origin, first, self._waypoints[:count].copy())


def compile_motion(rig: Rig) -> None:
    """Call every kernel once, so that none compiles while the arm moves."""
    motion = Motion(rig, rig.home, 0.0)
    motion.restart_tracker()
    motion.see(0.0, (0.0, 0.0, 0.0), 0.0)
    motion.perceive(0.0, rig.home)
    motion.act(np.zeros(ACTIONS))
    motion.accelerate(motion.brake_request)
    motion.can_follow(motion.end_state(), rig.home)
    motion.trajectory()


def _plain(values: Array, kind: type = float) -> Array:
    """In any other type or layout, a kernel would compile again while the arm moves."""
    return np.array(values, kind, order="C")


@kernel
def _see(
    controllers: Array, rigs: Array, stamp: float, seen: Vector, now: float
) -> tuple[bool, Vector]:
    path, rig = controllers[0].path, rigs[0]
    offset = subtract(seen, cup_at(path, stamp)[0])
    # Some sensors see into the cup. Training's does not, so neither may the tracker.
    if is_inside(rig, offset, load(path.opening)):
        return False, offset
    return add_sighting(controllers[0].tracker, rig, path, stamp, seen, now), offset


@kernel
def _perceive(
    controllers: Array,
    rigs: Array,
    poses: Array,
    stamp: float,
    positions: Array,
    now: float,
    observation: Array,
) -> None:
    place_arm(rigs[0].arm, positions, poses[0])
    correct_path(controllers[0].path, stamp, poses[0])
    observe(controllers[0], rigs[0], now, observation)


@kernel
def _accelerate(controllers: Array, rigs: Array, request: Array) -> None:
    accelerate(controllers[0], rigs[0], request)


@kernel
def _end_state(controllers: Array, state: Array) -> None:
    for joint in range(state.shape[1]):
        state[0, joint], state[1, joint], state[2, joint] = newest_state(
            controllers[0].command, joint
        )


@kernel
def _can_follow(controllers: Array, rigs: Array, spare: Array, requests: Array, end: Array) -> bool:
    spare[0] = controllers[0].command
    for step in range(len(requests)):
        extend_command(rigs[0], spare[0], requests[step], controllers[0].scratch)
    error = 0.0
    for joint in range(len(end)):
        error += abs(newest_state(spare[0], joint)[0] - end[joint])
    return error < 1e-6


@kernel
def _plan_message(
    controllers: Array, rigs: Array, spare: Array, brake: Array, first: int, waypoints: Array
) -> int:
    spare[0] = controllers[0].command
    command: Record = spare[0]
    fixed = command.newest - 2
    for row in range(len(waypoints)):
        if first + row > fixed:
            extend_command(rigs[0], command, brake, controllers[0].scratch)
        is_moving = read_waypoint(command, first + row, waypoints[row])
        if first + row >= fixed and not is_moving:
            return row + 1
    return len(waypoints)
