"""What the planner wants: a smooth swing that ends with the ball sinking gently into the cup.

The cup meets the ball near the top of its flight, so that even a lively one hardly bounces out.
Soft servos cannot follow that last dart. With them the ball drops in, if the floor is dead enough.
"""

from typing import NamedTuple

from rl_robot.core.compiled import Record, helper
from rl_robot.core.vectors import clip, dot, norm, subtract
from rl_robot.tasks.arm_task import Numbers
from rl_robot.tasks.ball_in_cup.contacts import nearest_surface
from rl_robot.tasks.physics import GRAVITY, Tool, landing, relative

# Each tolerance is the amount that costs 1.
ROOM_TOLERANCE = 0.005  # m less than the planned room
JOLT_TOLERANCE = 0.1  # m/s lost to a string that snaps taut
AIM_TOLERANCE = 0.002  # m off the cup's axis
FALLING_TOLERANCE = 0.05  # m/s outside the wanted speeds

PLANNED_ROOM = 0.012  # m between ball and cup
DISTANCE_COST = 500.0  # a metre; linear, since samples start far from the cup
DROP_HEIGHT = 0.28  # m from which a ball falls to the floor, if the cup does not meet it


class Arrival(NamedTuple):
    """The ball at the hand-over, where a plan ends and gravity does the rest."""

    clearance: float  # m above the rim
    height_tolerance: float
    slowest: float  # m/s at which it falls towards the cup
    fastest: float
    sideways_tolerance: float


GENTLE, DROPPING = Arrival(0.01, 0.01, 0.2, 0.5, 0.1), Arrival(0.03, 0.02, 1.0, 9.0, 0.3)


def costs(rig: Record, ball: Record, tool: Tool) -> Numbers:
    room = nearest_surface(rig, relative(ball, tool)[0], tool.normal)[0]
    return max(PLANNED_ROOM - room, 0.0) / ROOM_TOLERANCE, ball.jolt / JOLT_TOLERANCE


def final_costs(rig: Record, ball: Record, tool: Tool) -> Numbers:
    (offset, velocity), wanted = relative(ball, tool), _arrival(rig)
    x, y, _ = landing(offset, velocity, rig.cup_depth)
    return (
        x / AIM_TOLERANCE,
        y / AIM_TOLERANCE,
        (offset[2] - handover_height(rig)) / wanted.height_tolerance,
        velocity[0] / wanted.sideways_tolerance,
        velocity[1] / wanted.sideways_tolerance,
        (velocity[2] - clip(velocity[2], -wanted.fastest, -wanted.slowest)) / FALLING_TOLERANCE,
    )


def search_cost(rig: Record, ball: Record, tool: Tool) -> float:
    """For the distance from the hand-over point, and the height and falling speed still lacking."""
    (offset, velocity), height = relative(ball, tool), handover_height(rig)
    energy_height = offset[2] + dot(velocity, velocity) / (2 * GRAVITY)
    lacking_energy = max(height + ball.string_length / 2 - energy_height, 0.0)
    lacking_speed = clip(velocity[2] + _arrival(rig).slowest, 0.0, 1.0) / 10
    lacking_height = max(height - offset[2], 0.0)
    distance = norm(subtract(offset, (0.0, 0.0, height)))
    return float(DISTANCE_COST * (distance + lacking_energy + lacking_speed + lacking_height))


@helper
def handover_height(rig: Record) -> float:
    """Of the ball's centre above the cup's floor (m)."""
    return float(rig.cup_depth + rig.ball_radius + _arrival(rig).clearance)


@helper
def _arrival(rig: Record) -> Arrival:
    rebound = DROP_HEIGHT * (rig.floor_restitution + rig.restitution_spread) ** 2
    return DROPPING if rig.softness.joints and rebound < rig.cup_depth - rig.ball_radius else GENTLE
