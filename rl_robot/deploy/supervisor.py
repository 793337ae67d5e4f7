"""Starts and stops routines, and runs the guards before every step.

Every trajectory ends at rest, so to brake is simply to send no more.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.settings import Settings
from rl_robot.core.vectors import Vector
from rl_robot.deploy.ball_monitor import BallMonitor
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.following import LAG_ALLOWANCE, FollowingGuard
from rl_robot.deploy.joint_monitor import JointMonitor, driver_joint_names
from rl_robot.deploy.motion import Motion, Trajectory, compile_motion
from rl_robot.deploy.moves import Move
from rl_robot.deploy.routine import RECORDING, Routine
from rl_robot.deploy.station import Station
from rl_robot.robots.rig import Rig

FULL_SPEED = 0.99  # of a speed slider
DELIVERY_TIME = 0.005  # s that a message may take to reach the controller
BLEND_TIME = 0.2  # s for the controller to get from its own state to our first waypoint
REST_PATIENCE = 2.0  # s for the arm to come to rest after a start
SAME_PLACE = 0.002  # rad, within which the arm is where the last command left it
LEFT_THERE = 0.05  # rad, likewise but for the start distance


class Link(NamedTuple):
    """What the transport knows about the driver."""

    controllers: int  # subscribers to the command
    other_commanders: int
    ball_sensors: int
    speed_scaling: float  # a share; NaN if it should be known and is not


class Supervisor:
    """Times are seconds on the node's clock. Nothing here sleeps or knows ROS."""

    def __init__(self, settings: Settings, rig: Rig, *, is_dry: bool = False) -> None:
        """A dry supervisor gives out no command."""
        joints = JointMonitor(driver_joint_names(settings, rig), settings.guards.joint_timeout)
        ball = BallMonitor(settings.ball_sensor, rig.chain.base)
        self.station = Station(settings, rig, joints, ball)
        self.fault = ""
        self._rig, self.is_dry = rig, is_dry
        self._worker = ThreadPoolExecutor(1)
        self._preparation: Future[None] | None = None
        self._ticks: Iterator[Trajectory | None] | None = None
        self._motion: Motion | None = None
        self._resting_place: Array | None = None
        self._rests_at = self._deadline = -math.inf
        compile_motion(rig)

    @property
    def is_running(self) -> bool:
        return self._ticks is not None

    def reconfigure(self, settings: Settings, rig: Rig) -> None:
        """Take a better description of the same rig. Call it at rest."""
        self.station.settings, self.station.rig, self._rig = settings, rig, rig
        self.station.ball.calibrate(settings.ball_sensor, rig.chain.base)

    def start(self, routine: Routine, now: float, link: Link) -> None:
        """Raises `Fault` to refuse."""
        station = self.station
        self._routine, self._now, self._link = routine, now, link
        if routine.moves is None:
            station.joints.check(now)
            self._ticks = self._listen()
        else:
            self._check_start()
            if routine.prepare:
                self._preparation = self._worker.submit(routine.prepare)
            self._ticks = self._run(routine.moves)
        self._ends_at = now + routine.time_limit
        station.state = "starting" if routine.moves else RECORDING
        station.result = self.fault = ""
        station.warnings.clear()
        station.sightings.clear()

    def stop(self, fault: str = "") -> None:
        """Brake and hold. Only `start` moves the arm again, and only it clears a fault."""
        self.fault = fault or self.fault
        if self.is_running:
            self.station.last_state = self.station.state
        self.station.state = "fault" if self.fault else "idle"
        self._ticks = self._motion = None

    def see_ball(self, frame: str, stamp: float, raw: Vector, now: float) -> bool:
        """Whether the sighting was put to use."""
        sighting = self.station.ball.add(frame, stamp, raw, now)
        if not self.is_running:
            return False
        if self._routine.see_raw:
            self._routine.see_raw(frame, stamp, raw)
            return True
        if self._routine.moves is None:
            return sighting is not None
        if not (sighting and self._motion and self._motion.see(*sighting, now)):
            return False
        self.station.sightings.append((sighting[0], *sighting[1]))
        return True

    def tick(self, now: float, link: Link) -> Trajectory | None:
        """Call once a period. Pass a trajectory to `confirm` just before sending it."""
        if self._ticks is None:
            return None
        if now < self._now:
            raise Fault("Clocks disagree: this node's clock jumped back.")
        if now > self._ends_at:
            routine = self._routine
            raise Fault(f"The {routine.name} reached its limit of {routine.time_limit:g} s.")
        self._now, self._link = now, link
        try:
            trajectory = next(self._ticks)
        except StopIteration:
            self.stop()
            return None
        return None if self.is_dry else trajectory

    def confirm(self, trajectory: Trajectory, now: float) -> None:
        """Raise if it is too late to send this, since the last braking tail may have begun."""
        self._check_deadline(now)
        origin, first, waypoints = trajectory
        self._resting_place = waypoints[-1, 0]
        self._rests_at = origin + (first + len(waypoints) - 1) * self._rig.period

    def _listen(self) -> Iterator[None]:
        """Someone else moves the arm, so only the measurements are checked."""
        station = self.station
        while True:
            station.joints.check(self._now)
            if station.ball.problem and not station.warnings:  # its figures change every time
                station.warn(station.ball.problem)
            yield None

    def _wait_until_ready(self) -> Iterator[None]:
        """Also waits for the preparation of a routine that was stopped, which may be compiling."""
        quiet_since = self._rests_at
        while self._preparation and not self._preparation.done():
            quiet_since = max(self._now, self._rests_at)
            yield None
        preparation, self._preparation = self._preparation, None
        if preparation:
            preparation.result()  # passes on what it raised
        patience = max(self._now, self._rests_at) + REST_PATIENCE
        while self._now < quiet_since + LAG_ALLOWANCE or not self.station.joints.is_at_rest():
            if self._now > patience:
                raise Fault("The arm is moving, and not by this node.")
            yield None

    def _run(self, moves: Callable[[Motion], Move]) -> Iterator[Trajectory | None]:
        rig, joints = self._rig, self.station.joints
        yield from self._wait_until_ready()
        self._check_inputs()
        self._check_distance()

        is_unmoved = self._distance_from(self._resting_place) < SAME_PLACE
        start = self._resting_place if is_unmoved else None
        origin = self._now + math.ceil(BLEND_TIME / rig.period) * rig.period
        motion = self._motion = Motion(rig, joints.positions if start is None else start, origin)
        move = moves(motion)
        guard = FollowingGuard(rig.period, self.station.settings.guards.tracking_error)
        lead = rig.task.control.lead_steps
        # One waypoint ahead of time lets the controller leave its own state smoothly.
        self._deadline = origin - BLEND_TIME / 2
        yield None if is_unmoved else Trajectory(origin, 0, motion.end_state()[None])

        while True:
            trajectory, due = None, round((self._now - origin) / rig.period)
            self._deadline = origin + (motion.steps + lead) * rig.period
            self._check_deadline(self._now)
            self._check_inputs()
            if not self.is_dry:
                guard.check(joints)
            while motion.steps <= due:  # more than once after a late tick
                motion.perceive(joints.stamp, joints.positions)
                if next(move, True):
                    yield trajectory
                    self.station.state = "braking"
                    while self._now < self._rests_at + LAG_ALLOWANCE:
                        yield None
                    return
                trajectory = motion.trajectory()
                guard.record(trajectory, motion.steps + lead)
            yield trajectory

    def _check_start(self) -> None:
        routine = self._routine
        if self.is_dry and not routine.is_dry:
            raise Fault(f"A dry run commands nothing, so it cannot make a {routine.name}.")
        if routine.needs_ball and not self._link.ball_sensors:
            raise Fault("The ball is lost: nothing publishes sightings. Check ball_sensor.topic.")
        self._check_inputs()
        if self._now > self._rests_at:
            self._check_distance()

    def _check_inputs(self) -> None:
        link = self._link
        self.station.joints.check(self._now)
        if self._routine.needs_ball and not self._routine.see_raw:
            self.station.ball.check()
        if link.other_commanders:
            raise Fault("A second node publishes on the command topic. Stop it first.")
        if not link.controllers:
            raise Fault("No controller listens on the command topic. Check driver.trajectory.")
        if not link.speed_scaling >= FULL_SPEED:
            share = "unknown" if math.isnan(link.speed_scaling) else f"{link.speed_scaling:.0%}"
            raise Fault(f"The controller would not follow: its speed slider is {share}, not 100%.")

    def _check_distance(self) -> None:
        distance = self._distance_from(self._rig.home)
        allowed = self.station.settings.guards.start_distance
        if distance > allowed and self._distance_from(self._resting_place) > LEFT_THERE:
            raise Fault(
                f"The start is too distant: a joint is {distance:.2f} rad from home. "
                f"Move the arm to within {allowed} rad of {self._rig.home.tolist()}."
            )

    def _check_deadline(self, now: float) -> None:
        lateness = now + DELIVERY_TIME + self.station.joints.clock_lead - self._deadline
        if lateness > 0:
            raise Fault(f"Missed a deadline by {1000 * lateness:.0f} ms. The computer is too busy.")

    def _distance_from(self, positions: Array | None) -> float:
        return (
            math.inf
            if positions is None
            else np.abs(self.station.joints.positions - positions).max()
        )
