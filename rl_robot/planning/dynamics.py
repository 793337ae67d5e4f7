"""The problem that the optimiser solves: dynamics, and costs as sums of squared residuals.

The state is the first part of an observation. That is already predicted over every delay, so these
dynamics have none, and a plan's feedback applies to observations as they are. Limits are costs
here, which leaves the feedback some room before the limiter steps in.

With soft servos the state goes on with their deflection, which no observation holds.
"""

import math

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout
from rl_robot.core.vectors import Vector, add, load, norm, subtract
from rl_robot.robots.action_map import ACTIONS
from rl_robot.robots.ball import GRAVITY, advance_ball, landing
from rl_robot.robots.kinematics import MAX_JOINTS, POSE, forward_kinematics, tool_velocity
from rl_robot.robots.limiter import LIMITER_SCRATCH, braking_distance, swept_room
from rl_robot.robots.softness import advance_deflection, apply_deflection
from rl_robot.robots.workspace import distance_to_arm
from rl_robot.tasks.observation import (
    BALL_OFFSET,
    BALL_VELOCITY,
    JOINT_ACCELERATION,
    JOINT_OFFSET,
    JOINT_VELOCITY,
    STATE_SIZE,
    STRING_LENGTH,
)
from rl_robot.tasks.tool_path import between

SUBSTEPS = 2
TAUT_BAND = 0.001  # m short of its length at which the string counts as taut

# Each tolerance is the amount that costs 1.
EFFORT_TOLERANCE = 3.0  # share of the acceleration limit, a step
CHANGE_TOLERANCE = 1.5  # likewise, between steps
OFFSET_TOLERANCE = 3.0  # rad from home, a step
LIMIT_TOLERANCE = 0.1  # share of a limit, or rad, beyond the planned range
ROOM_TOLERANCE = 0.02  # m less than the planned room
JOLT_TOLERANCE = 0.1  # m/s lost to a string that snaps taut
AIM_TOLERANCE = 0.002  # m off the cup's axis
HEIGHT_TOLERANCE = 0.02  # m from the hand-over height
SPEED_TOLERANCE = 0.3  # m/s across the cup, or short of the falling speed

PLANNED_SHARE = 0.8  # of the acceleration and speed limits
PLANNED_JOINT_ROOM = 0.2  # rad
PLANNED_ARM_ROOM = 0.02  # m
PLANNED_BALL_ROOM = 0.05  # m
SMOOTH_TENSION = 8 * GRAVITY  # m/s²; a full circle needs 6 g, so more than this is a jolt
FALLING_SPEED = 1.0  # m/s, at least

RESIDUALS = 4 * ACTIONS + 6
CATCH_RESIDUALS = 6
MAX_STATE_SIZE = STATE_SIZE + 2 * MAX_JOINTS

PLAN_SCRATCH = layout(
    waypoints=(float, (2, 3, MAX_JOINTS)),
    actual=(float, (2, MAX_JOINTS)),
    pose=POSE,
    sweep=LIMITER_SCRATCH,
)


@kernel
def plan_step(
    rig: Record, state: Array, action: Array, following: Array, residuals: Array, scratch: Record
) -> None:
    """Write the state that follows an action, and the step's RESIDUALS."""
    for axis in range(ACTIONS):
        joint = rig.actions.driven[axis]
        fastest = rig.limits.velocity[joint]
        velocity = state[JOINT_VELOCITY + axis] * fastest
        velocity += rig.period * action[axis] * rig.limits.acceleration[joint]
        following[JOINT_OFFSET + axis] = state[JOINT_OFFSET + axis] + rig.period * velocity
        following[JOINT_VELOCITY + axis] = velocity / fastest
        following[JOINT_ACCELERATION + axis] = action[axis]
        residuals[axis] = action[axis] / EFFORT_TOLERANCE
        change = action[axis] - state[JOINT_ACCELERATION + axis]
        residuals[ACTIONS + axis] = change / CHANGE_TOLERANCE
        residuals[2 * ACTIONS + axis] = _beyond(abs(action[axis]), PLANNED_SHARE) / LIMIT_TOLERANCE
        residuals[3 * ACTIONS + axis] = state[JOINT_OFFSET + axis] / OFFSET_TOLERANCE

    before, after = scratch.waypoints[0], scratch.waypoints[1]
    _read_waypoint(rig, state, before)
    _read_waypoint(rig, following, after)
    deflection = following[STATE_SIZE : len(state)]
    for entry in range(len(deflection)):
        deflection[entry] = state[STATE_SIZE + entry]
    start, start_velocity = _place_cup(rig, before, deflection, scratch)
    advance_deflection(rig.softness, deflection, before, after, rig.period)
    end, end_velocity = _place_cup(rig, after, deflection, scratch)
    cup, jolt, step = start, 0.0, rig.period / SUBSTEPS
    ball = add(start, load(state[BALL_OFFSET:]))
    ball_velocity = add(start_velocity, load(state[BALL_VELOCITY:]))
    # A taut string keeps the ball's distance, so that derivatives there are smooth.
    distance, length = norm(subtract(ball, cup)), state[STRING_LENGTH]
    length = distance if distance > length - TAUT_BAND else length
    for substep in range(1, SUBSTEPS + 1):
        next_cup, carried = between(
            start, start_velocity, end, end_velocity, rig.period, substep / SUBSTEPS
        )
        ball, ball_velocity, pulled = advance_ball(
            ball, ball_velocity, cup, next_cup, carried, length, step, rig.ball_drag
        )
        cup, jolt = next_cup, jolt + _beyond(pulled, SMOOTH_TENSION * step)
    offset, relative = subtract(ball, end), subtract(ball_velocity, end_velocity)
    for axis in range(3):
        following[BALL_OFFSET + axis] = offset[axis]
        following[BALL_VELOCITY + axis] = relative[axis]
    following[STRING_LENGTH] = state[STRING_LENGTH]

    too_fast = too_far = 0.0
    for joint in range(rig.arm.joints):
        position, velocity = after[0, joint], after[1, joint]
        too_fast += _beyond(abs(velocity) / rig.limits.velocity[joint], PLANNED_SHARE)
        braking = braking_distance(velocity, rig.limits.acceleration[joint], rig.period)
        scratch.sweep.centre[joint] = position + braking / 2
        scratch.sweep.swing[joint] = abs(braking) / 2 + abs(velocity) * rig.period
        stop = position + braking
        joint_room = min(stop - rig.limits.lower[joint], rig.limits.upper[joint] - stop)
        too_far += _beyond(PLANNED_JOINT_ROOM, joint_room)
    arm_room = swept_room(rig, scratch.sweep)
    ball_room = distance_to_arm(rig.arm, rig.space, scratch.pose, ball) - rig.ball_radius
    rest = residuals[4 * ACTIONS :]
    rest[0], rest[1] = too_fast / LIMIT_TOLERANCE, too_far / LIMIT_TOLERANCE
    rest[2] = _beyond(PLANNED_ARM_ROOM, arm_room) / ROOM_TOLERANCE
    rest[3] = _beyond(PLANNED_BALL_ROOM, ball_room) / ROOM_TOLERANCE
    rest[4] = _beyond(_cup_reach(rig), norm(offset)) / ROOM_TOLERANCE
    rest[5] = jolt / JOLT_TOLERANCE


@helper
def catch_residuals(rig: Record, state: Array, residuals: Array) -> None:
    """Write how far a plan's last state is from a ball about to fall straight into the cup."""
    offset, velocity = load(state[BALL_OFFSET:]), load(state[BALL_VELOCITY:])
    aim_x, aim_y, _ = landing(offset, velocity, rig.cup_depth)
    residuals[0], residuals[1] = aim_x / AIM_TOLERANCE, aim_y / AIM_TOLERANCE
    residuals[2] = (offset[2] - handover_height(rig)) / HEIGHT_TOLERANCE
    residuals[3], residuals[4] = velocity[0] / SPEED_TOLERANCE, velocity[1] / SPEED_TOLERANCE
    residuals[5] = _beyond(velocity[2], -FALLING_SPEED) / SPEED_TOLERANCE


@helper
def handover_height(rig: Record) -> float:
    """Above the cup's floor, where a plan ends and gravity does the rest (m)."""
    return _cup_reach(rig) + HEIGHT_TOLERANCE


@helper
def sum_of_squares(residuals: Array) -> float:
    total = 0.0
    for index in range(len(residuals)):
        total += residuals[index] ** 2
    return total


@helper
def _cup_reach(rig: Record) -> float:
    """Farther than this from the cup's floor, the ball cannot touch the cup (m)."""
    return float(
        math.sqrt((rig.cup_radius + rig.cup_wall) ** 2 + rig.cup_depth**2) + rig.ball_radius
    )


@helper
def _beyond(value: float, bound: float) -> float:
    return max(value - bound, 0.0)


@helper
def _read_waypoint(rig: Record, state: Array, waypoint: Array) -> None:
    """Write the end of the command that `state` describes."""
    for joint in range(rig.arm.joints):
        waypoint[0, joint], waypoint[1, joint], waypoint[2, joint] = rig.actions.home[joint], 0, 0
    for axis in range(ACTIONS):
        driven = rig.actions.driven[axis]
        velocity = state[JOINT_VELOCITY + axis] * rig.limits.velocity[driven]
        acceleration = state[JOINT_ACCELERATION + axis] * rig.limits.acceleration[driven]
        change = acceleration * rig.period
        # From the last control point back to the last waypoint.
        offset = state[JOINT_OFFSET + axis] - rig.period * (velocity - change / 6)
        for joint in range(rig.arm.joints):
            share = rig.actions.coupling[joint, axis]
            waypoint[0, joint] += share * offset
            waypoint[1, joint] += share * (velocity - change / 2)
            waypoint[2, joint] += share * acceleration


@helper
def _place_cup(
    rig: Record, waypoint: Array, deflection: Array, scratch: Record
) -> tuple[Vector, Vector]:
    """The cup's position and velocity."""
    actual = waypoint
    if len(deflection):
        actual = scratch.actual[:]
        apply_deflection(rig.arm.joints, waypoint, deflection, actual)
    forward_kinematics(rig.arm, actual[0], scratch.pose)
    return load(scratch.pose.tool), tool_velocity(rig.arm, scratch.pose, actual[1])
