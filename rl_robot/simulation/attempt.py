"""A simulated attempt, less its physics: what the compiled model and PyBullet share."""

import functools
import math
from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout
from rl_robot.core.vectors import load
from rl_robot.robots.kinematics import POSE, forward_kinematics
from rl_robot.robots.servo import SERVO, start_servo
from rl_robot.simulation.sensor import SENSOR, expose, has_arrival, start_sensor, take_arrival
from rl_robot.tasks import hooks
from rl_robot.tasks.controller import controller_layout, observe, start_controller
from rl_robot.tasks.layouts import Layouts
from rl_robot.tasks.physics import Tool
from rl_robot.tasks.tool_path import correct_path
from rl_robot.tasks.tracker import add_sighting


@functools.cache
def attempt_layout(layouts: Layouts) -> np.dtype[Any]:
    return layout(
        controller=controller_layout(layouts),
        servo=SERVO,
        sensor=SENSOR,
        referee=layouts.referee,
        ball=layouts.ball,  # as it truly is. While it waits, its velocity is that of its release.
        released_at=float,
        measured=POSE,  # of the true joint positions
        steps=int,
    )


@kernel
def start_attempt(attempt: Record, rig: Record, conditions: Record) -> None:
    """Its referee must be zeroed."""
    home = rig.actions.home[: rig.arm.joints]
    start_controller(attempt.controller, rig, home)
    start_servo(attempt.servo, home, conditions.command_delay)
    forward_kinematics(rig.arm, home, attempt.measured)
    attempt.ball, attempt.released_at = conditions.ball, conditions.wait
    ball = load(attempt.ball.position)
    start_sensor(attempt.sensor, rig, ball, conditions.sighting_delay, conditions.sensor_seed)
    attempt.referee.miss, attempt.steps = math.inf, 0


@helper
def witness(attempt: Record, rig: Record, time: float, step: float, tool: Tool) -> None:
    """Show referee and sensor the physics step that ends at `time`, and release the ball if due."""
    ball, referee = attempt.ball, attempt.referee
    if ball.is_waiting:
        ball.is_waiting = time < attempt.released_at
    elif not referee.is_over:
        referee.time += step
        hooks.judge(rig, referee, ball, tool, step)
    expose(attempt.sensor, rig, time, step, load(ball.position), referee.is_hidden)


@helper
def is_timed_out(attempt: Record, rig: Record) -> bool:
    return bool(attempt.referee.time > rig.duration - 1e-6)


@kernel
def sense(attempt: Record, rig: Record, observation: Array) -> float:
    """Pass the controller what has been measured by now, and observe. Returns the step's miss."""
    controller, now = attempt.controller, attempt.steps * rig.period
    correct_path(controller.path, now, attempt.measured)
    while has_arrival(attempt.sensor, now):
        stamp, seen = take_arrival(attempt.sensor)
        add_sighting(controller.tracker, rig, controller.path, stamp, seen, now)
    observe(controller, rig, now, observation)
    miss, attempt.referee.miss = attempt.referee.miss, math.inf
    return float(miss)
