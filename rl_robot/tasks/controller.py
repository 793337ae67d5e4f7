"""Everything between a rig's measurements and its command, except the policy.

The compiled model, PyBullet and a real arm all go through these functions.
"""

import functools
import math
from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout
from rl_robot.core.vectors import load
from rl_robot.robots.action_map import action_state, request_accelerations
from rl_robot.robots.command import COMMAND, fixed_until, sample_command, start_command
from rl_robot.robots.kinematics import (
    MAX_JOINTS,
    PER_JOINT,
    POSE,
    forward_kinematics,
    tool_velocity,
)
from rl_robot.robots.limiter import LIMITER_SCRATCH, extend_command
from rl_robot.robots.softness import DEFLECTION, advance_deflection, apply_deflection
from rl_robot.tasks import hooks
from rl_robot.tasks.layouts import Layouts
from rl_robot.tasks.physics import Tool, relative
from rl_robot.tasks.tool_path import TOOL_PATH, extend_path, path_end, start_path, tool_at
from rl_robot.tasks.tracker import predict_ball, start_tracker, tracker_layout


@functools.cache
def controller_layout(layouts: Layouts) -> np.dtype[Any]:
    return layout(
        command=COMMAND,
        path=TOOL_PATH,
        tracker=tracker_layout(layouts),
        is_idle=bool,  # the ball waits for its release, or the tool carries it
        waypoint=(float, (3, MAX_JOINTS)),  # position, velocity and acceleration at the end
        before=(float, (3, MAX_JOINTS)),  # the waypoint before that
        deflection=DEFLECTION,
        expected=(float, (2, MAX_JOINTS)),  # where soft joints will be at the waypoint
        action=(float, (layouts.action_size,)),
        request=PER_JOINT,
        pose=POSE,
        scratch=LIMITER_SCRATCH,
    )


@kernel
def start_controller(controller: Record, rig: Record, positions: Array) -> None:
    """Begin at rest, at time zero."""
    start_command(controller.command, positions, rig.period, rig.lead_steps)
    sample_command(controller.command, 0.0, controller.waypoint[:])
    forward_kinematics(rig.arm, positions, controller.pose)
    start_path(controller.path, rig, controller.pose)
    start_tracker(controller.tracker, rig, load(controller.pose.tool), 0.0)
    controller.is_idle = False
    for entry in range(len(controller.deflection)):
        controller.deflection[entry] = 0.0


@helper
def observe(controller: Record, rig: Record, now: float, observation: Array) -> None:
    """Write the observation, with the ball predicted over every delay."""
    actions, path, ball = len(controller.action), controller.path, controller.tracker.predicted
    for axis in range(actions):
        offset, velocity, acceleration = action_state(rig.actions, controller.command, axis)
        observation[axis] = offset
        observation[actions + axis] = velocity / rig.actions.velocity[axis]
        observation[2 * actions + axis] = acceleration / rig.actions.acceleration[axis]
    predict_ball(controller.tracker, rig, path, now, path_end(path))
    tool = tool_at(path, path_end(path))
    save_ball(rig, ball, tool, observation)
    hooks.write(observation, rig.state_size, hooks.observe(rig, ball, tool, now))
    controller.is_idle = ball.is_carried or ball.is_waiting


@helper
def save_ball(rig: Record, ball: Record, tool: Tool, state: Array) -> None:
    """Write the ball's part of a state or an observation."""
    first, (offset, velocity) = 3 * len(rig.actions.driven), relative(ball, tool)
    for axis in range(3):
        state[first + axis], state[first + 3 + axis] = offset[axis], velocity[axis]
    hooks.save_state(rig, ball, state[first + 6 :])


@kernel
def act(controller: Record, rig: Record, action: Array) -> None:
    """Extend the command by a step. While it is idle, or for a non-finite action, it brakes."""
    command, is_braking = controller.command, controller.is_idle
    for axis in range(len(controller.action)):
        is_braking = is_braking or not math.isfinite(action[axis])
    for axis in range(len(controller.action)):
        velocity = action_state(rig.actions, command, axis)[1]
        brake = -velocity / (rig.period * rig.actions.acceleration[axis])
        controller.action[axis] = brake if is_braking else action[axis]
    request_accelerations(rig, command, controller.action, controller.request)
    accelerate(controller, rig, controller.request[:])


@kernel
def act_boxed(controllers: Array, rigs: Array, action: Array) -> None:
    """`act`, for Python to call with `boxed` records."""
    act(controllers[0], rigs[0], action)


@kernel
def accelerate(controller: Record, rig: Record, request: Array) -> None:
    """Extend the command by a step of these joint accelerations, as far as the limits allow."""
    command = controller.command
    extend_command(rig, command, request, controller.scratch)
    sample_command(command, fixed_until(command), controller.waypoint[:])
    waypoint, deflection = controller.waypoint[:], controller.deflection[:]
    if rig.softness.joints:
        sample_command(command, fixed_until(command) - rig.period, controller.before[:])
        advance_deflection(rig.softness, deflection, controller.before[:], waypoint, rig.period)
    apply_deflection(command.joints, waypoint, deflection, controller.expected[:])
    extend_path(controller.path, place_tool(rig, controller.expected[:], controller.pose))


@helper
def place_tool(rig: Record, joints: Array, pose: Record) -> Tool:
    """For rows of joint positions and velocities. It writes the pose too."""
    forward_kinematics(rig.arm, joints[0], pose)
    return Tool(load(pose.tool), tool_velocity(rig.arm, pose, joints[1]), load(pose.normal))
