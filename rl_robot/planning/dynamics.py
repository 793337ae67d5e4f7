"""The problem that the optimiser solves: dynamics, and costs as sums of squared residuals.

The state is the first part of an observation. That is already predicted over every delay, so these
dynamics have none, and a plan's feedback applies to observations as they are. Limits are costs
here, which leaves the feedback some room before the limiter steps in.

With soft servos the state goes on with their deflection, which no observation holds.
"""

import functools
from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout
from rl_robot.core.vectors import add, load, store
from rl_robot.planning.model import ball_room
from rl_robot.robots.kinematics import MAX_JOINTS, POSE
from rl_robot.robots.limiter import LIMITER_SCRATCH, braking_distance, swept_room
from rl_robot.robots.softness import advance_deflection, apply_deflection
from rl_robot.tasks import hooks
from rl_robot.tasks.controller import place_tool, save_ball
from rl_robot.tasks.layouts import Layouts
from rl_robot.tasks.physics import Tool, between
from rl_robot.tasks.rig import Rig

SUBSTEPS = 2

# Each tolerance is the amount that costs 1.
EFFORT_TOLERANCE = 3.0  # share of the acceleration limit, a step
CHANGE_TOLERANCE = 1.5  # likewise, between steps
OFFSET_TOLERANCE = 3.0  # rad from home, a step
LIMIT_TOLERANCE = 0.1  # share of a limit, or rad, beyond the planned range
ROOM_TOLERANCE = 0.02  # m less than the planned room

PLANNED_SHARE = 0.8  # of the acceleration and speed limits
PLANNED_JOINT_ROOM = 0.2  # rad
PLANNED_ARM_ROOM = 0.02  # m
PLANNED_BALL_ROOM = 0.05  # m


@functools.cache
def plan_scratch_layout(layouts: Layouts) -> np.dtype[Any]:
    return layout(
        ball=layouts.ball,
        waypoints=(float, (2, 3, MAX_JOINTS)),
        actual=(float, (2, MAX_JOINTS)),
        pose=POSE,
        sweep=LIMITER_SCRATCH,
    )


def start_state(rig: Rig) -> Array:
    """The arm at home, and the ball as the task expects it at its release."""
    state = np.zeros(rig.state_size + 2 * rig.record.softness.joints)
    save_ball(rig.record, rig.record.start, rig.home_tool, state)
    return state


@functools.lru_cache(1)
def residual_counts(rig: Rig) -> tuple[int, int]:
    """Of a step, and of a plan's end."""
    start = rig.record, rig.record.start.copy(), rig.home_tool
    return 4 * rig.action_size + 4 + len(rig.task.costs(*start)), len(rig.task.final_costs(*start))


@kernel
def plan_step(
    rig: Record, state: Array, action: Array, following: Array, residuals: Array, scratch: Record
) -> Tool:
    """Write the state that follows an action, and the step's residuals. `scratch` has its ball."""
    actions, ball = len(rig.actions.driven), scratch.ball
    for axis in range(actions):
        fastest = rig.actions.velocity[axis]
        velocity = state[actions + axis] * fastest
        velocity += rig.period * action[axis] * rig.actions.acceleration[axis]
        following[axis] = state[axis] + rig.period * velocity
        following[actions + axis] = velocity / fastest
        following[2 * actions + axis] = action[axis]
        residuals[axis] = action[axis] / EFFORT_TOLERANCE
        residuals[actions + axis] = (action[axis] - state[2 * actions + axis]) / CHANGE_TOLERANCE
        residuals[2 * actions + axis] = _beyond(abs(action[axis]), PLANNED_SHARE) / LIMIT_TOLERANCE
        residuals[3 * actions + axis] = state[axis] / OFFSET_TOLERANCE

    start = tool = read_state(rig, state, scratch)
    before, after = scratch.waypoints[0], scratch.waypoints[1]
    _read_waypoint(rig, following, after)
    deflection = following[rig.state_size : len(state)]
    for entry in range(len(deflection)):
        deflection[entry] = state[rig.state_size + entry]
    advance_deflection(rig.softness, deflection, before, after, rig.period)
    end = _place_tool(rig, after, deflection, scratch)
    for substep in range(1, SUBSTEPS + 1):
        next_tool = between(start, end, rig.period, substep / SUBSTEPS)
        hooks.advance(rig, ball, tool, next_tool, rig.period / SUBSTEPS)
        tool = next_tool
    save_ball(rig, ball, end, following)

    too_fast = too_far = 0.0
    for joint in range(rig.arm.joints):
        position, velocity = after[0, joint], after[1, joint]
        too_fast += _beyond(abs(velocity) / rig.limits.velocity[joint], PLANNED_SHARE)
        if rig.actions.scales_together:
            too_fast += _beyond(abs(after[2, joint]) / rig.limits.acceleration[joint], 1.0)
        braking = braking_distance(velocity, rig.limits.acceleration[joint], rig.period)
        scratch.sweep.centre[joint] = position + braking / 2
        scratch.sweep.half_range[joint] = abs(braking) / 2 + abs(velocity) * rig.period
        stop = position + braking
        joint_room = min(stop - rig.limits.lower[joint], rig.limits.upper[joint] - stop)
        too_far += _beyond(PLANNED_JOINT_ROOM, joint_room)
    rest = residuals[4 * actions :]
    rest[0], rest[1] = too_fast / LIMIT_TOLERANCE, too_far / LIMIT_TOLERANCE
    rest[2] = _beyond(PLANNED_ARM_ROOM, swept_room(rig, scratch.sweep)) / ROOM_TOLERANCE
    rest[3] = _beyond(PLANNED_BALL_ROOM, ball_room(rig, ball, scratch.pose)) / ROOM_TOLERANCE
    hooks.write(rest, 4, hooks.costs(rig, ball, end))
    return end


@helper
def read_state(rig: Record, state: Array, scratch: Record) -> Tool:
    """Write the state's ball and waypoint into `scratch`."""
    _read_waypoint(rig, state, scratch.waypoints[0])
    tool = _place_tool(rig, scratch.waypoints[0], state[rig.state_size :], scratch)
    scratch.ball, first = rig.start, 3 * len(rig.actions.driven)
    store(scratch.ball.position, add(tool.position, load(state[first:])))
    store(scratch.ball.velocity, add(tool.velocity, load(state[first + 3 :])))
    hooks.load_state(rig, scratch.ball, state[first + 6 :])
    return tool


@helper
def sum_of_squares(residuals: Array) -> float:
    total = 0.0
    for index in range(len(residuals)):
        total += residuals[index] ** 2
    return total


@helper
def _beyond(value: float, bound: float) -> float:
    return max(value - bound, 0.0)


@helper
def _read_waypoint(rig: Record, state: Array, waypoint: Array) -> None:
    """Write the end of the command that `state` describes."""
    actions = len(rig.actions.driven)
    for joint in range(rig.arm.joints):
        waypoint[0, joint], waypoint[1, joint], waypoint[2, joint] = rig.actions.home[joint], 0, 0
    for axis in range(actions):
        velocity = state[actions + axis] * rig.actions.velocity[axis]
        acceleration = state[2 * actions + axis] * rig.actions.acceleration[axis]
        change = acceleration * rig.period
        # From the last control point back to the last waypoint.
        offset = state[axis] - rig.period * (velocity - change / 6)
        for joint in range(rig.arm.joints):
            share = rig.actions.coupling[joint, axis]
            waypoint[0, joint] += share * offset
            waypoint[1, joint] += share * (velocity - change / 2)
            waypoint[2, joint] += share * acceleration


@helper
def _place_tool(rig: Record, waypoint: Array, deflection: Array, scratch: Record) -> Tool:
    actual = waypoint
    if len(deflection):
        actual = scratch.actual[:]
        apply_deflection(rig.arm.joints, waypoint, deflection, actual)
    return place_tool(rig, actual, scratch.pose)
