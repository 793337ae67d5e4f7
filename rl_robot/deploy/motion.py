"""One stream of commands, from rest to rest, with the tracker that runs beside it."""

import copy
import math
import pkgutil
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, boxed, kernel, new_record
from rl_robot.core.vectors import Vector, add, load, norm, subtract
from rl_robot.deploy.strangers import PlacedSighting, Strangers
from rl_robot.robots.command import COMMAND, HISTORY, newest_state, read_waypoint
from rl_robot.robots.kinematics import POSE, forward_kinematics
from rl_robot.robots.limiter import extend_command
from rl_robot.robots.workspace import TRAVEL, distance_to_arm, free_room
from rl_robot.tasks import hooks
from rl_robot.tasks.controller import (
    accelerate,
    act_boxed,
    controller_layout,
    observe,
    start_controller,
)
from rl_robot.tasks.physics import cylindrical
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.tool_path import correct_path, path_end, tool_at
from rl_robot.tasks.tracker import OUTLIER_RUN, add_sighting, start_tracker

if TYPE_CHECKING:
    from rl_robot.deploy.procedure import Procedure

RESENT_TIME = 0.14  # s of the past in each message; covers a driver's clock that is behind
ON_ARM, ON_TOOL = 0.04, 0.12  # m from the arm's surface and the tool's centre, where markers sit


def procedure_of(rig: Rig) -> type["Procedure"]:
    found: type[Procedure] = pkgutil.resolve_name(rig.task.procedure)
    return found


class Trajectory(NamedTuple):
    """Waypoint i is due at `origin + (first + i) * period`. The last one is at rest."""

    origin: float
    first: int
    waypoints: Array  # (count, 3, joints): position, velocity and acceleration


class Motion:
    """Its own time starts at `origin`, and advances by one step with each command."""

    def __init__(self, rig: Rig, positions: Array, origin: float) -> None:
        self.rig, self.origin, self.steps = with_reach(rig, 0.0), origin, 0
        self._configured = rig
        self.controller = new_record(controller_layout(rig.layouts))
        start_controller(self.controller, rig.record, _plain(positions))
        self.tracker = self.controller.tracker
        self.observation = np.zeros(rig.observation_size, np.float32)
        self.verdict = procedure_of(rig).verdict(rig, self.controller)
        self._strangers = Strangers(rig.settings, self.verdict.top_speed)
        self._episode_start = 0.0
        self._refusals = 0  # of sightings, in a row
        self.measured = new_record(POSE)
        forward_kinematics(rig.record.arm, _plain(positions), self.measured)
        self.brake_request = np.full(len(positions), np.nan)
        self._records = boxed(self.controller), boxed(self.rig.record)
        self._spare, self._measured = np.zeros(1, COMMAND), boxed(self.measured)
        self._spare_tracker = np.zeros(1, self.tracker.dtype)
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

    @property
    def has_rested(self) -> bool:
        """Through all the steps that it remembers, or since before the first."""
        return not np.ptp(self.controller.command.points, axis=0).any()

    def allow_reach(self, reach: float) -> None:
        """Call it at rest. The limiter keeps this room for the ball, or the configured if more."""
        self.rig.record.space.ball_reach = max(reach, self._configured.record.space.ball_reach)

    def free_room(self) -> float:
        """Beyond the clearance, where the command ends (m)."""
        record = self.rig.record
        return free_room(record.arm, record.space, self.controller.pose, np.zeros(TRAVEL[1]))

    def restart_tracker(self) -> None:
        start_tracker(self.tracker, self.rig.record, load(self.measured.tool), self.time)
        self.verdict.restart()

    def start_episode(self, elapsed: float = 0.0) -> None:
        """The time that the task's `observe` gets is `elapsed` now, and counts on from there."""
        self._episode_start = self.time - elapsed
        _observe_features(*self._records, float(elapsed), self.observation)

    def see(self, stamp: float, seen: Vector, now: float) -> bool:
        """Offer the tracker a sighting, unless it may be another marker. Times are the node's."""
        x, y, z = map(float, seen)
        stamp, now, verdict = stamp - self.origin, now - self.origin, self.verdict
        place = _locate(*self._records, self._measured, stamp, (x, y, z))
        sighting = PlacedSighting(stamp, (x, y, z), *place)
        if (admitted := verdict.admit(sighting)) is not None:
            return sum(self._track(each, now, False) for each in admitted) > 0
        is_doubted = verdict.doubts(sighting)
        if not is_doubted and self._track(
            sighting, now, verdict.is_found(sighting, self._refusals)
        ):
            return True
        self._refusals += 1
        if not (verdict.is_in_reach(sighting) and self._strangers.add(sighting)):
            return False
        verdict.note_stir(sighting)
        is_ball = self._strangers.are_ball and not sighting.is_on_arm
        return is_ball and self._track(sighting, now, True)

    def _track(self, sighting: PlacedSighting, now: float, is_sure: bool) -> bool:
        """Left to itself, the tracker would take any run of outliers for the ball."""
        self.tracker.outliers = OUTLIER_RUN if is_sure else 0
        if not _track(*self._records, self._spare_tracker, sighting.stamp, sighting.point, now):
            return False
        self._refusals = 0
        self._strangers.clear()
        self.verdict.follow(sighting)
        return True

    def perceive(self, stamp: float, positions: Array) -> None:
        """Update `measured` and `observation` from joint positions."""
        stamp, positions = stamp - self.origin, _plain(positions)
        if self.verdict.has_gone_in:
            self.tracker.ball.is_carried = True
        _perceive(*self._records, self._measured, stamp, positions, self.time, self.observation)
        _observe_features(*self._records, self.time - self._episode_start, self.observation)
        self.verdict.note_time(self.time)

    def act(self, action: Array | None) -> None:
        """None brakes along the actions' own directions."""
        action = np.full(self.rig.action_size, np.nan) if action is None else action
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


def with_reach(rig: Rig, reach: float) -> Rig:
    """A copy whose limiter keeps this room for a ball that is tied to the tool, if it is more."""
    copied = copy.copy(rig)
    copied.record = boxed(rig.record).copy()[0]
    copied.record.space.ball_reach = max(reach, rig.record.space.ball_reach)
    return copied


def compile_motion(rig: Rig) -> None:
    """Call every kernel once, so that none compiles while the arm moves."""
    motion = Motion(rig, rig.home, 0.0)
    motion.restart_tracker()
    motion.see(0.0, load(rig.record.start.position), 0.0)
    motion.free_room()
    motion.perceive(0.0, rig.home)
    motion.act(None)
    motion.accelerate(motion.brake_request)
    motion.can_follow(motion.end_state(), rig.home)
    motion.trajectory()


def _plain(values: Array, kind: type = float) -> Array:
    """In any other type or layout, a kernel would compile again while the arm moves."""
    return np.array(values, kind, order="C")


@kernel
def _locate(
    controllers: Array, rigs: Array, poses: Array, stamp: float, seen: Vector
) -> tuple[Vector, float, float, bool]:
    """The last fields of a `PlacedSighting`."""
    tool, rig, pose = tool_at(controllers[0].path, stamp), rigs[0], poses[0]
    offset = subtract(seen, tool.position)
    radius, height = cylindrical(offset, tool.normal)
    # The pose is newer than the sighting. Since then a marker has moved at most as the tool has.
    gap = min(
        distance_to_arm(rig.arm, rig.space, pose, seen),
        distance_to_arm(rig.arm, rig.space, pose, add(load(pose.tool), offset)),
    )
    return offset, radius, height, gap < ON_ARM or norm(offset) < ON_TOOL


@kernel
def _track(
    controllers: Array, rigs: Array, spare: Array, stamp: float, seen: Vector, now: float
) -> bool:
    """A refused sighting must not move the estimate on, past where the tool would take it in."""
    controller = controllers[0]
    spare[0] = controller.tracker
    if not add_sighting(spare[0], rigs[0], controller.path, stamp, seen, now):
        return False
    return add_sighting(controller.tracker, rigs[0], controller.path, stamp, seen, now)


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
    forward_kinematics(rigs[0].arm, positions, poses[0])
    correct_path(controllers[0].path, stamp, poses[0])
    observe(controllers[0], rigs[0], now, observation)


@kernel
def _observe_features(controllers: Array, rigs: Array, time: float, observation: Array) -> None:
    path, ball, rig = controllers[0].path, controllers[0].tracker.predicted, rigs[0]
    features = hooks.observe(rig, ball, tool_at(path, path_end(path)), time)
    hooks.write(observation, rig.state_size, features)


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
