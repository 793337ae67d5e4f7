"""What the planner wants: a smooth swing that ends with the ball about to fall into the cup."""

import math

from rl_robot.core.compiled import Record, helper
from rl_robot.core.vectors import clip, dot, norm, subtract
from rl_robot.tasks.arm_task import Numbers
from rl_robot.tasks.physics import GRAVITY, Tool, landing, relative

# Each tolerance is the amount that costs 1.
ROOM_TOLERANCE = 0.02  # m nearer than the ball could touch the cup
JOLT_TOLERANCE = 0.1  # m/s lost to a string that snaps taut
AIM_TOLERANCE = 0.002  # m off the cup's axis
HEIGHT_TOLERANCE = 0.02  # m from the hand-over height
SPEED_TOLERANCE = 0.3  # m/s across the cup, or short of the falling speed

FALLING_SPEED = 1.0  # m/s, at least
DISTANCE_COST = 500.0  # a metre; linear, since samples start far from the cup


def costs(rig: Record, ball: Record, tool: Tool) -> Numbers:
    too_near = max(_cup_reach(rig) - norm(relative(ball, tool)[0]), 0.0)
    return too_near / ROOM_TOLERANCE, ball.jolt / JOLT_TOLERANCE


def final_costs(rig: Record, ball: Record, tool: Tool) -> Numbers:
    offset, velocity = relative(ball, tool)
    x, y, _ = landing(offset, velocity, rig.cup_depth)
    return (
        x / AIM_TOLERANCE,
        y / AIM_TOLERANCE,
        (offset[2] - handover_height(rig)) / HEIGHT_TOLERANCE,
        velocity[0] / SPEED_TOLERANCE,
        velocity[1] / SPEED_TOLERANCE,
        max(velocity[2] + FALLING_SPEED, 0.0) / SPEED_TOLERANCE,
    )


def search_cost(rig: Record, ball: Record, tool: Tool) -> float:
    """For the distance from the hand-over point, and the height and falling speed still lacking."""
    (offset, velocity), height = relative(ball, tool), handover_height(rig)
    energy_height = offset[2] + dot(velocity, velocity) / (2 * GRAVITY)
    lacking_energy = max(height + ball.string_length / 2 - energy_height, 0.0)
    lacking_speed = clip(velocity[2] + FALLING_SPEED, 0.0, FALLING_SPEED) / 10
    lacking_height = max(height - offset[2], 0.0)
    distance = norm(subtract(offset, (0.0, 0.0, height)))
    return float(DISTANCE_COST * (distance + lacking_energy + lacking_speed + lacking_height))


@helper
def handover_height(rig: Record) -> float:
    """Above the cup's floor, where a plan ends and gravity does the rest (m)."""
    return _cup_reach(rig) + HEIGHT_TOLERANCE


@helper
def _cup_reach(rig: Record) -> float:
    """Farther than this from the cup's floor, the ball cannot touch the cup (m)."""
    return float(
        math.sqrt((rig.cup_radius + rig.cup_wall) ** 2 + rig.cup_depth**2) + rig.ball_radius
    )
