"""PyBullet behind a trajectory controller and a ball sensor."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import boxed, kernel, new_record
from rl_robot.core.vectors import Vector
from rl_robot.deploy.trajectory_controller import TrajectoryController
from rl_robot.robots.servo import follow_input
from rl_robot.simulation.attempt import ATTEMPT, start_attempt, witness
from rl_robot.simulation.bullet import BulletRig
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.simulation.environment import LONGEST_PHYSICS_STEP as STEP
from rl_robot.simulation.sensor import has_arrival, take_arrival
from rl_robot.tasks.referee import is_held
from rl_robot.tasks.rig import Rig


class SimulatedDriver:
    """The task's random conditions are drawn once. Time counts from when it is made."""

    def __init__(self, rig: Rig, parameters: Mapping[str, Any], seed: int) -> None:
        """`parameters` are the controller's."""
        drawn = draw_conditions(rig.settings, np.random.default_rng(seed), 1)[0]
        self.world = BulletRig(rig, STEP)
        self.world.reset(
            rig.home, drawn.ball_offset, drawn.ball_velocity, drawn.string_length, drawn.ball_mass
        )
        self.controller = TrajectoryController(parameters, rig.home)
        self.is_stopped = False  # by the robot's own stop, of which the controller knows nothing
        self.state = np.array([rig.home, 0 * rig.home])  # measured positions and velocities
        self.steps, self.is_holding_ball = 0, False
        attempt = new_record(ATTEMPT)
        start_attempt(attempt, rig.record, drawn)
        self._records = boxed(attempt), boxed(rig.record)
        self._input, self._targets = attempt.servo.input[0], attempt.servo.output[0]
        self._delay = drawn.command_delay / STEP
        self._commands = deque(
            [rig.home] * (math.floor(self._delay) + 2), math.floor(self._delay) + 2
        )
        self._arrivals = np.empty((8, 4))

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
        count, self.is_holding_ball = _watch(
            *self._records, self.time, world.ball, world.tool, world.normal, self._arrivals
        )
        return self._arrivals[:count]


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
    ball: Vector,
    cup: Vector,
    opening: Vector,
    arrivals: Array,
) -> tuple[int, bool]:
    attempt, count = attempts[0], 0
    witness(attempt, rigs[0], time, STEP, ball, cup, opening)
    while count < len(arrivals) and has_arrival(attempt.sensor, time):
        stamp, (x, y, z) = take_arrival(attempt.sensor)
        arrivals[count, 0] = stamp
        arrivals[count, 1] = x
        arrivals[count, 2] = y
        arrivals[count, 3] = z
        count += 1
    return count, is_held(attempt.referee, rigs[0])
