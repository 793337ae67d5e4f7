"""A simulated attempt, less its physics: what the compiled model and PyBullet share."""

import math

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout
from rl_robot.core.vectors import Vector, add, load, subtract
from rl_robot.robots.kinematics import POSE, forward_kinematics
from rl_robot.robots.servo import SERVO, start_servo
from rl_robot.simulation.sensor import SENSOR, expose, has_arrival, start_sensor, take_arrival
from rl_robot.tasks.controller import CONTROLLER, observe, start_controller
from rl_robot.tasks.referee import REFEREE, is_inside, start_referee, watch
from rl_robot.tasks.tool_path import correct_path
from rl_robot.tasks.tracker import add_sighting

ATTEMPT = layout(
    controller=CONTROLLER,
    servo=SERVO,
    sensor=SENSOR,
    referee=REFEREE,
    measured=POSE,  # of the true joint positions
    steps=int,
)


@kernel
def start_attempt(attempt: Record, rig: Record, conditions: Record) -> None:
    home = rig.actions.home[: rig.arm.joints]
    start_controller(attempt.controller, rig, home)
    start_servo(attempt.servo, home, conditions.command_delay)
    forward_kinematics(rig.arm, home, attempt.measured)
    offset = load(conditions.ball_offset)
    ball = add(load(attempt.measured.tool), offset)
    start_sensor(attempt.sensor, rig, ball, conditions.sighting_delay, conditions.sensor_seed)
    start_referee(attempt.referee, offset)
    attempt.steps = 0


@helper
def witness(
    attempt: Record,
    rig: Record,
    time: float,
    step: float,
    ball: Vector,
    cup: Vector,
    opening: Vector,
) -> None:
    """Show referee and sensor the physics step that ends at `time`."""
    offset = subtract(ball, cup)
    watch(attempt.referee, rig, offset, opening, step)
    expose(attempt.sensor, rig, time, step, ball, is_inside(rig, offset, opening))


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
