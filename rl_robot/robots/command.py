"""The commanded motion: a uniform cubic B-spline over all joints, one control point a step.

Its acceleration is piecewise linear. Position, velocity and acceleration each stay within the
hull of the control points, their first differences and their second differences. Limits on those
three sequences therefore hold at every instant. Points i to i + 3 shape the i-th step.
"""

import math

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, layout
from rl_robot.robots.kinematics import MAX_JOINTS

HISTORY = 32  # steps kept; covers the longest lead and delay at the highest rate

COMMAND = layout(
    period=float,  # s between control points
    joints=int,
    newest=int,  # index of the last control point
    points=(float, (HISTORY, MAX_JOINTS)),  # a ring
)


@helper
def start_command(command: Record, positions: Array, period: float, lead_steps: int) -> None:
    """Begin at rest at time zero, with the first `lead_steps` steps already fixed."""
    command.period, command.joints, command.newest = period, len(positions), lead_steps + 2
    for slot in range(HISTORY):
        for joint in range(len(positions)):
            command.points[slot, joint] = positions[joint]


@helper
def fixed_until(command: Record) -> float:
    """The time up to which the motion can no longer change (s)."""
    return float((command.newest - 2) * command.period)


@helper
def newest_state(command: Record, joint: int) -> tuple[float, float, float]:
    """A joint's last control point, with the velocity and acceleration that led to it."""
    last = command.points[command.newest % HISTORY, joint]
    before = command.points[(command.newest - 1) % HISTORY, joint]
    earlier = command.points[(command.newest - 2) % HISTORY, joint]
    period = command.period
    return last, (last - before) / period, ((last - before) - (before - earlier)) / period**2


@helper
def sample_command(command: Record, time: float, state: Array) -> None:
    """Write positions, velocities and accelerations at `time` into the rows of `state`."""
    period = command.period
    step = min(math.floor(time / period), command.newest - 3)
    share = time / period - step
    for joint in range(command.joints):
        p0, p1 = command.points[step % HISTORY, joint], command.points[(step + 1) % HISTORY, joint]
        p2 = command.points[(step + 2) % HISTORY, joint]
        p3 = command.points[(step + 3) % HISTORY, joint]
        slope, bend = (p2 - p0) / 2, (p2 - p1) - (p1 - p0)
        twist = (p3 - p2) - (p2 - p1) - bend
        state[0, joint] = p1 + bend / 6 + share * (slope + share * (bend / 2 + share * twist / 6))
        state[1, joint] = (slope + share * (bend + share * twist / 2)) / period
        state[2, joint] = (bend + share * twist) / period**2


@helper
def read_waypoint(command: Record, step: int, state: Array) -> bool:
    """`sample_command` at the start of a step, exact at rest. Returns whether it moves."""
    is_moving = False
    for joint in range(command.joints):
        middle = command.points[(step + 1) % HISTORY, joint]
        before = middle - command.points[step % HISTORY, joint]
        after = command.points[(step + 2) % HISTORY, joint] - middle
        state[0, joint] = middle + (after - before) / 6
        state[1, joint] = (before + after) / (2 * command.period)
        state[2, joint] = (after - before) / command.period**2
        is_moving = is_moving or before != 0.0 or after != 0.0
    return is_moving
