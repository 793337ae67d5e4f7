"""Motion limits, below every policy.

The limiter extends a command only to states from which braking breaks no limit. Braking is
therefore always allowed, and is what happens when a request cannot be made safe.
"""

import math

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout
from rl_robot.core.vectors import clip
from rl_robot.robots.command import HISTORY, newest_state
from rl_robot.robots.kinematics import PER_JOINT, POSE, forward_kinematics
from rl_robot.robots.workspace import TRAVEL, bound_travel, free_room

# With margins taken off. Acceleration is low enough that reversing it keeps the jerk limit.
LIMITS = layout(
    lower=PER_JOINT,
    upper=PER_JOINT,
    velocity=PER_JOINT,
    acceleration=PER_JOINT,
    end_deceleration=PER_JOINT,
    end_offset=PER_JOINT,
)
LIMITER_SCRATCH = layout(
    velocity=PER_JOINT, centre=PER_JOINT, half_range=PER_JOINT, pose=POSE, travel=TRAVEL
)


@kernel
def extend_command(rig: Record, command: Record, request: Array, scratch: Record) -> None:
    """Add one step, as near to the requested joint accelerations as the limits allow.

    A request that is not finite brakes.
    """
    period, is_safe = command.period, True
    for joint in range(command.joints):
        is_safe = is_safe and math.isfinite(request[joint])
        position, velocity, _ = newest_state(command, joint)
        velocity += period * allowed_acceleration(rig.limits, command, joint, request[joint])
        scratch.velocity[joint] = velocity
        # The new step and the braking after it stay between these extremes.
        low = high = position + braking_distance(velocity, rig.limits.acceleration[joint], period)
        for age in range(3):
            point = command.points[(command.newest - age) % HISTORY, joint]
            low, high = min(low, point), max(high, point)
        scratch.centre[joint], scratch.half_range[joint] = (low + high) / 2, (high - low) / 2
    is_safe = is_safe and swept_room(rig, scratch) >= 0.0
    for joint in range(command.joints):
        position, velocity, _ = newest_state(command, joint)
        change = rig.limits.acceleration[joint] * period
        velocity = (
            scratch.velocity[joint] if is_safe else velocity - clip(velocity, -change, change)
        )
        command.points[(command.newest + 1) % HISTORY, joint] = position + period * velocity
    command.newest += 1


@helper
def swept_room(rig: Record, scratch: Record) -> float:
    """The least free room while each joint is within its `half_range` of its `centre` (m)."""
    forward_kinematics(rig.arm, scratch.centre[:], scratch.pose)
    bound_travel(rig.arm, scratch.pose, scratch.half_range, scratch.travel)
    return free_room(rig.arm, rig.space, scratch.pose, scratch.travel[:])


@helper
def allowed_acceleration(limits: Record, command: Record, joint: int, request: float) -> float:
    """The acceleration nearest to `request` after which this joint can still stop in time."""
    position, velocity, _ = newest_state(command, joint)
    period, most, fastest = command.period, limits.acceleration[joint], limits.velocity[joint]
    wanted = clip(velocity + period * clip(request, -most, most), -fastest, fastest)
    room = limits.upper[joint] - position if wanted > 0.0 else position - limits.lower[joint]
    if abs(braking_distance(wanted, most, period)) > room:
        wanted = math.copysign(_speed_that_stops_within(room, most, period), wanted)
    if limits.end_deceleration[joint] < math.inf:
        # Judged at the stopping point, so that braking keeps this limit too.
        left = room - abs(braking_distance(wanted, most, period)) - 2 * fastest * period
        near_end = math.sqrt(2 * limits.end_deceleration[joint] * max(left, 0.0))
        near_end = max(near_end - limits.end_offset[joint], 0.0)
        wanted = clip(wanted, -near_end, near_end)
    return clip((wanted - velocity) / period, -most, most)


@helper
def braking_distance(velocity: float, deceleration: float, period: float) -> float:
    """The signed distance covered by one step at `velocity`, then the hardest braking."""
    change = deceleration * period
    steps = math.floor(abs(velocity) / change)
    return math.copysign(period * (steps + 1) * (abs(velocity) - change * steps / 2), velocity)


@helper
def _speed_that_stops_within(room: float, deceleration: float, period: float) -> float:
    """The inverse of `braking_distance`."""
    change = deceleration * period
    units = max(room, 0.0) / (change * period)
    steps = math.floor((math.sqrt(1 + 8 * units) - 1) / 2)
    return change * (units / (steps + 1) + steps / 2)
