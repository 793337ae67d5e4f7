"""PyBullet behind a trajectory controller and a ball sensor."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, assign, boxed, kernel, new_record
from rl_robot.core.vectors import Vector
from rl_robot.deploy.motion import procedure_of
from rl_robot.deploy.station import AT_HOME
from rl_robot.deploy.trajectory_controller import TrajectoryController
from rl_robot.robots.servo import follow_input
from rl_robot.simulation.attempt import attempt_layout, is_timed_out, start_attempt, witness
from rl_robot.simulation.bullet import BulletRig
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.simulation.environment import LONGEST_PHYSICS_STEP as STEP
from rl_robot.simulation.sensor import has_arrival, take_arrival
from rl_robot.tasks.physics import Tool
from rl_robot.tasks.rig import Rig

READY_TIME = 2.0  # s for which a node holds the arm at home, before the task's own wait begins
SILENCE = 0.25  # s without a command, after which no node is running
PUT_BACK_TIME = 1.0  # s for which the arm rests after an attempt


class SimulatedDriver:
    """Time counts from when it is made. The delays are drawn once.

    Unless the task's procedure fetches the ball, this holds it, releases it once a node has been
    ready for a while, and after the attempt puts a newly drawn one in its place.
    """

    def __init__(self, rig: Rig, parameters: Mapping[str, Any], seed: int) -> None:
        """`parameters` are the controller's."""
        self._rig, self._procedure = rig, procedure_of(rig)
        self._random = np.random.default_rng(seed)
        drawn = draw_conditions(rig, self._random, 1)[0]
        self._attempt = attempt = new_record(attempt_layout(rig.layouts))
        start_attempt(attempt, rig.record, drawn)
        self.world = BulletRig(rig, STEP, attempt.ball)
        self.controller = TrajectoryController(parameters, rig.home)
        self.is_stopped = False  # by the robot's own stop, of which the controller knows nothing
        self.state = np.array([rig.home, 0 * rig.home])  # measured positions and velocities
        self.steps, self._was_success = 0, False
        self.news = ""  # the true outcome, in the step that settles it
        self._records = boxed(attempt), boxed(rig.record)
        self._input, self._targets = attempt.servo.input[0], attempt.servo.output[0]
        self._delay = drawn.command_delay / STEP
        self._commands = deque(
            [rig.home] * (math.floor(self._delay) + 2), math.floor(self._delay) + 2
        )
        self._arrivals = np.empty((8, 4))
        self._place_ball(drawn)

    @property
    def time(self) -> float:
        return self.steps * STEP

    def step(self) -> Array:
        """Advance one physics step. Returns the sightings that arrive: rows of stamp, x, y, z."""
        self.steps += 1
        command = self.controller.update(self.time, self.state[0])
        self._commands.append(self._commands[-1] if self.is_stopped else command)
        older, newer = self._commands[0], self._commands[1]
        self._input[: len(newer)] = newer + self._delay % 1 * (older - newer)
        _follow(*self._records)
        world = self.world
        world.step(self._targets[: len(newer)])
        positions = world.joint_positions()
        self.state = np.array([positions, (positions - self.state[0]) / STEP])
        count, is_over, is_success = _watch(*self._records, self.time, *world.tool, self._arrivals)
        self.news = ""
        if not self._procedure.fetches_ball:
            self._serve_ball(is_over or world.ball_touched, is_success and not world.ball_touched)
        elif is_over:
            self._attempt.referee.is_over = False  # it is one episode to the referee
            self.news = self._procedure.true_success if is_success and not self._was_success else ""
        self._was_success = is_success
        return self._arrivals[:count]

    def _place_ball(self, drawn: Record) -> None:
        attempt = self._attempt
        assign(attempt.ball, drawn.ball)
        assign(attempt.referee, new_record(self._rig.layouts.referee))
        attempt.ball.is_waiting |= not self._procedure.fetches_ball
        attempt.released_at, self._wait = math.inf, float(drawn.wait)
        self._busy_at, self._is_over, self.world.arm_touches = self.time, False, 0
        self.world.place_ball()

    def _serve_ball(self, is_over: bool, is_success: bool) -> None:
        attempt, command = self._attempt, self._commands[-1]
        is_moving = np.abs(command - self._commands[-2]).max() > 1e-9
        if attempt.ball.is_waiting:
            is_commanded = self.time - self.controller.accepted_at < SILENCE
            is_ready = is_commanded and np.abs(command - self._rig.home).max() < AT_HOME
            waited, has_wait = self.time - self._busy_at, self._rig.task.wait[1] > 0
            # Where a task has no wait, the policy's first motion is the episode's start.
            if waited > READY_TIME + self._wait if has_wait else is_moving and waited > SILENCE:
                attempt.released_at = self.time
            if is_moving or not is_ready:
                self._busy_at = self.time
        elif not self._is_over:
            if is_over:
                is_clean = is_success and not self.world.arm_touches
                self.news = self._procedure.true_success if is_clean else "The attempt failed."
                self._busy_at, self._is_over = self.time, True
        elif is_moving:
            self._busy_at = self.time
        elif self.time > self._busy_at + PUT_BACK_TIME:
            self._place_ball(draw_conditions(self._rig, self._random, 1)[0])


@kernel
def _follow(attempts: Array, rigs: Array) -> None:
    """Step the servo, whose input holds only positions so far."""
    servo = attempts[0].servo
    for joint in range(rigs[0].arm.joints):
        for row in range(2):
            servo.input[row + 1, joint] = (
                servo.input[row, joint] - servo.before[row, joint]
            ) / STEP
    follow_input(servo, rigs[0], STEP)


@kernel
def _watch(
    attempts: Array,
    rigs: Array,
    time: float,
    position: Vector,
    velocity: Vector,
    normal: Vector,
    arrivals: Array,
) -> tuple[int, bool, bool]:
    """Returns the number of arrivals, and whether the attempt is over and a success."""
    attempt, count = attempts[0], 0
    witness(attempt, rigs[0], time, STEP, Tool(position, velocity, normal))
    while count < len(arrivals) and has_arrival(attempt.sensor, time):
        stamp, (x, y, z) = take_arrival(attempt.sensor)
        arrivals[count, 0] = stamp
        arrivals[count, 1] = x
        arrivals[count, 2] = y
        arrivals[count, 3] = z
        count += 1
    is_over = attempt.referee.is_over or is_timed_out(attempt, rigs[0])
    return count, is_over, attempt.referee.is_success
