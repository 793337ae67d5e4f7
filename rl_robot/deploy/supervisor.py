"""Starts and stops routines, and runs the guards before every step.

Every trajectory ends at rest, so to brake is simply to send no more.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.vectors import Vector
from rl_robot.deploy.ball_monitor import BallMonitor
from rl_robot.deploy.braking_watch import SAME_PLACE, BrakingWatch, Hold
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.following import LAG_ALLOWANCE, FollowingGuard
from rl_robot.deploy.joint_monitor import JointMonitor, driver_joint_names
from rl_robot.deploy.link import Link
from rl_robot.deploy.motion import Motion, Trajectory, compile_motion
from rl_robot.deploy.moves import Move, hold
from rl_robot.deploy.routine import RECORDING, Routine
from rl_robot.deploy.station import Station
from rl_robot.tasks.rig import Rig

DELIVERY_TIME = 0.005  # s that a message may take to reach the controller
BLEND_TIME = 0.2  # s for the controller to get from its own state to our first waypoint
REST_PATIENCE = 2.0  # s for the arm to come to rest after a start
RUNG_OUT, RINGING_TIME = 0.005, 1.0  # rad from the command at the end, and s to get there
LEFT_THERE = 0.05  # rad, within which the arm counts as where the last command left it
LONGEST_GAP = 0.25  # s between ticks. While messages are sent, their deadline is far tighter.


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
        self._braking = BrakingWatch(rig, joints)
        self._deadline = -math.inf
        compile_motion(rig)

    @property
    def is_running(self) -> bool:
        return self._ticks is not None

    @property
    def is_commanding(self) -> bool:
        return self._motion is not None

    def reconfigure(self, settings: Settings, rig: Rig) -> None:
        """Take a better description of the same rig. Call it at rest."""
        self.station.settings, self.station.rig, self._rig = settings, rig, rig
        self.station.ball.calibrate(settings.ball_sensor, rig.chain.base)
        self.station.procedure.configure()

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
        station.reasons.clear()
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
        self.station.sightings.append(sighting[1])
        self.station.trace.see(*sighting)
        return True

    def tick(self, now: float, link: Link) -> Trajectory | None:
        """Call once a period. Pass a trajectory to `confirm` just before sending it."""
        if self._ticks is None:
            return None
        if (gap := now - self._now) > LONGEST_GAP:
            raise Fault(f"Missed a deadline: the node was paused, or time jumped, by {gap:.2f} s.")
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
        self._braking.note(trajectory, now)

    def watch_braking(self, now: float, link: Link) -> Hold | None:
        """Call once a period, before `tick`, and send what it returns."""
        hold = None if self.is_commanding else self._braking.step(now, link)
        if hold:
            self.station.warn("The robot stopped the arm. The command now holds it where it is.")
        return hold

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
        while self._preparation and not self._preparation.done():
            yield None
        preparation, self._preparation = self._preparation, None
        if preparation:
            preparation.result()  # passes on what it raised
        braking = self._braking
        while self._link.controller_problem is None or braking.is_watching:
            self._check_inputs()
            yield None
        patience = self._now + max(braking.time_left, 0) + REST_PATIENCE
        while braking.time_left > -LAG_ALLOWANCE or not self.station.joints.is_at_rest():
            self._check_inputs()
            if self._now > patience:
                raise Fault("The arm is moving, and not by this node.")
            yield None

    def _run(self, moves: Callable[[Motion], Move]) -> Iterator[Trajectory | None]:
        rig, joints, procedure = self._rig, self.station.joints, self.station.procedure
        asked_at = self._now
        yield from self._wait_until_ready()
        if joints.leapt_at > asked_at:  # the command would follow them
            raise Fault("Joint states jumped, faster than the arm can move. Check the driver.")
        self._check_inputs()
        self._check_distance()

        start = self._braking.resting_place if self._braking.distance() < SAME_PLACE else None
        origin = self._now + math.ceil(BLEND_TIME / rig.period) * rig.period
        motion = self._motion = Motion(rig, joints.positions if start is None else start, origin)
        move = chain(moves(motion), () if self._routine.is_dry else self._settle(motion))
        tracking_error = self.station.settings.guards.tracking_error
        guard = FollowingGuard(rig.period, tracking_error, self._link.goal_tolerance)
        lead = rig.settings.control.lead_steps
        # One waypoint ahead of time lets the controller leave its own state smoothly.
        self._deadline = origin - BLEND_TIME / 2
        yield Trajectory(origin, -1, motion.end_state()[None])

        while True:
            trajectory, due = None, round((self._now - origin) / rig.period)
            self._deadline = origin + (motion.steps + lead) * rig.period
            self._check_deadline(self._now)
            self._check_inputs()
            if not self.is_dry:
                is_acting = self.station.state == procedure.running_state
                guard.check(joints, procedure.ringing if is_acting else 0.0)
            while motion.steps <= due:  # more than once after a late tick
                motion.perceive(joints.stamp, joints.positions)
                if next(move, True):
                    yield trajectory
                    self.station.state = "braking"
                    rests_at = self._now + self._braking.time_left
                    while self._now < rests_at + LAG_ALLOWANCE:
                        yield None
                    return
                trajectory = motion.trajectory()
                guard.record(trajectory, motion.steps + lead)
            yield trajectory

    def _settle(self, motion: Motion) -> Move:
        """If the messages ended while a soft arm still rang, the goal tolerance would trip."""
        self.station.state = "braking"
        for _ in range(round(RINGING_TIME / self._rig.period)):
            if self._braking.distance() < RUNG_OUT and self.station.joints.is_at_rest():
                return
            yield from hold(motion, self._rig.period)

    def _check_start(self) -> None:
        routine = self._routine
        if self.is_dry and not routine.is_dry:
            raise Fault(f"A dry run commands nothing, so it cannot make a {routine.name}.")
        if routine.needs_ball and not self._link.ball_sensors:
            raise Fault("The ball is lost: nothing publishes sightings. Check ball_sensor.topic.")
        self._check_inputs()
        if not self._braking.is_watching:
            self._check_distance()

    def _check_inputs(self) -> None:
        self.station.joints.check(self._now)
        self._link.check(is_moving=self.is_commanding)
        if self._routine.needs_ball and not self._routine.see_raw:
            self.station.ball.check()

    def _check_distance(self) -> None:
        distance = np.abs(self.station.joints.positions - self._rig.home).max()
        allowed = self.station.settings.guards.start_distance
        if distance > allowed and self._braking.distance() > LEFT_THERE:
            raise Fault(
                f"The start is too distant: a joint is {distance:.2f} rad from home. "
                f"Move the arm to within {allowed} rad of {self._rig.home.tolist()}."
            )

    def _check_deadline(self, now: float) -> None:
        lateness = now + DELIVERY_TIME + self.station.joints.clock_lead - self._deadline
        if lateness > 0:
            raise Fault(f"Missed a deadline by {1000 * lateness:.0f} ms. The computer is too busy.")
