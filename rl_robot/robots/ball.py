"""A ball on a massless string that pulls and never pushes."""

import math

from rl_robot.core.compiled import helper, kernel
from rl_robot.core.vectors import Vector, along, dot, norm, scale, subtract

GRAVITY = 9.81  # m/s²
DOWN = (0.0, 0.0, -1.0)


def swing_period(length: float) -> float:
    """Of a small swing (s)."""
    return 2 * math.pi * math.sqrt(length / GRAVITY)


@kernel
def string_pull(
    ball: Vector, velocity: Vector, anchor: Vector, next_anchor: Vector, length: float, step: float
) -> Vector:
    """The change of velocity that keeps the ball within `length` of the anchor after `step`.

    It acts along the string as it lies now, which conserves a swing's energy (SHAKE).
    """
    unchecked = subtract(along(ball, velocity, step), next_anchor)
    excess = dot(unchecked, unchecked) - length * length
    if excess <= 0.0:
        return 0.0, 0.0, 0.0
    string = subtract(ball, anchor)
    outwards = scale(string, 1 / max(norm(string), 1e-9))
    radial = dot(unchecked, outwards)
    return scale(outwards, (math.sqrt(max(radial * radial - excess, 0.0)) - radial) / step)


@helper
def free_acceleration(velocity: Vector, drag: float) -> Vector:
    """By gravity and the air."""
    gravity = scale(DOWN, GRAVITY)
    return along(gravity, velocity, -drag * norm(velocity)) if drag else gravity


@helper
def advance_ball(
    ball: Vector,
    velocity: Vector,
    anchor: Vector,
    next_anchor: Vector,
    next_anchor_velocity: Vector,
    length: float,
    step: float,
    drag: float,
) -> tuple[Vector, Vector, float]:
    """Position and velocity after `step`, and the speed that the string took away (RATTLE)."""
    velocity = along(velocity, free_acceleration(velocity, drag), step / 2)
    pull = string_pull(ball, velocity, anchor, next_anchor, length, step)
    velocity = along(velocity, pull, 1.0)
    ball = along(ball, velocity, step)
    velocity = along(velocity, free_acceleration(velocity, drag), step / 2)
    pulled = norm(pull)
    if pulled > 0.0:
        outwards = scale(subtract(ball, next_anchor), 1 / length)
        escape = max(dot(subtract(velocity, next_anchor_velocity), outwards), 0.0)
        velocity, pulled = along(velocity, outwards, -escape), pulled + escape
    return ball, velocity, pulled


@helper
def landing(offset: Vector, velocity: Vector, height: float) -> tuple[float, float, float]:
    """Where (x, y) and when a ball in free flight comes down through `height`.

    For a flight that stays lower it is the apex, and for one that has passed it is now.
    """
    rise = velocity[2]
    impact = math.sqrt(max(rise * rise + 2 * GRAVITY * (offset[2] - height), 0.0))
    time = max(rise + impact, 0.0) / GRAVITY
    return offset[0] + time * velocity[0], offset[1] + time * velocity[1], time
