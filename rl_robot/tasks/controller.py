"""Everything between a rig's measurements and its command, except the policy.

The compiled model, PyBullet and a real arm all go through these functions.
"""

import math

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout
from rl_robot.core.vectors import load, subtract
from rl_robot.robots.action_map import ACTIONS, request_accelerations
from rl_robot.robots.ball import landing
from rl_robot.robots.command import (
    COMMAND,
    fixed_until,
    newest_state,
    sample_command,
    start_command,
)
from rl_robot.robots.kinematics import (
    MAX_JOINTS,
    PER_JOINT,
    POSE,
    forward_kinematics,
    tool_velocity,
)
from rl_robot.robots.limiter import LIMITER_SCRATCH, extend_command
from rl_robot.robots.softness import DEFLECTION, advance_deflection, apply_deflection
from rl_robot.tasks import observation as index
from rl_robot.tasks.tool_path import TOOL_PATH, extend_path, path_end, start_path, tool_at
from rl_robot.tasks.tracker import TRACKER, predict_ball, start_tracker

CONTROLLER = layout(
    command=COMMAND,
    path=TOOL_PATH,
    tracker=TRACKER,
    is_in_cup=bool,
    waypoint=(float, (3, MAX_JOINTS)),  # position, velocity and acceleration at the command's end
    before=(float, (3, MAX_JOINTS)),  # the waypoint before that
    deflection=DEFLECTION,
    expected=(float, (2, MAX_JOINTS)),  # where soft joints will be at the waypoint
    action=(float, ACTIONS),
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
    controller.is_in_cup = False
    for entry in range(len(controller.deflection)):
        controller.deflection[entry] = 0.0


@helper
def observe(controller: Record, rig: Record, now: float, observation: Array) -> None:
    """Write the observation, with the ball predicted over every delay."""
    for action in range(ACTIONS):
        joint = rig.actions.driven[action]
        position, velocity, acceleration = newest_state(controller.command, joint)
        observation[index.JOINT_OFFSET + action] = position - rig.actions.home[joint]
        observation[index.JOINT_VELOCITY + action] = velocity / rig.limits.velocity[joint]
        observation[index.JOINT_ACCELERATION + action] = (
            acceleration / rig.limits.acceleration[joint]
        )
    path = controller.path
    ball, ball_velocity, is_in_cup = predict_ball(
        controller.tracker, rig, path, now, path_end(path)
    )
    cup, carried = tool_at(path, path_end(path))
    offset, relative = subtract(ball, cup), subtract(ball_velocity, carried)
    for axis in range(3):
        observation[index.BALL_OFFSET + axis] = offset[axis]
        observation[index.BALL_VELOCITY + axis] = relative[axis]
    aim_x, aim_y, fall_time = landing(offset, relative, rig.cup_depth)
    squash = 1 / math.sqrt(index.AIM_SCALE**2 + aim_x**2 + aim_y**2)
    observation[index.AIM], observation[index.AIM + 1] = aim_x * squash, aim_y * squash
    observation[index.FALL_TIME] = fall_time
    observation[index.STRING_LENGTH] = controller.tracker.length
    observation[index.TIME] = now
    observation[index.IN_CUP] = 1.0 if is_in_cup else 0.0
    controller.is_in_cup = is_in_cup


@kernel
def act(controller: Record, rig: Record, action: Array) -> None:
    """Extend the command by a step. With the ball in the cup, or a non-finite action, it brakes."""
    command, is_braking = controller.command, controller.is_in_cup
    for axis in range(ACTIONS):
        is_braking = is_braking or not math.isfinite(action[axis])
    for axis in range(ACTIONS):
        joint = rig.actions.driven[axis]
        brake = -newest_state(command, joint)[1] / (rig.period * rig.limits.acceleration[joint])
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
    forward_kinematics(rig.arm, controller.expected[0], controller.pose)
    velocity = tool_velocity(rig.arm, controller.pose, controller.expected[1])
    extend_path(controller.path, load(controller.pose.tool), velocity)
