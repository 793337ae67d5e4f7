"""The physics of a ball that tasks share: flight, and a bounce off the tool's face."""

import math
from typing import NamedTuple

from rl_robot.core.compiled import Record, helper
from rl_robot.core.vectors import (
    Vector,
    add,
    along,
    clip,
    cross,
    dot,
    load,
    norm,
    scale,
    store,
    subtract,
)

GRAVITY = 9.81  # m/s²
DOWN = (0.0, 0.0, -1.0)


class Tool(NamedTuple):
    """The centre of the tool's face at one moment, in the base's frame."""

    position: Vector
    velocity: Vector
    normal: Vector  # a unit vector, which points up at home


@helper
def between(start: Tool, end: Tool, span: float, share: float) -> Tool:
    """At `share` of the way along a cubic that lasts `span` seconds."""
    mean_velocity = scale(subtract(end.position, start.position), 1 / span)
    cubic = along(add(start.velocity, end.velocity), mean_velocity, -2.0)
    square = subtract(subtract(mean_velocity, start.velocity), cubic)
    slope = along(start.velocity, along(square, cubic, share), share)
    return Tool(
        along(start.position, slope, share * span),
        along(start.velocity, along(scale(square, 2.0), cubic, 3 * share), share),
        along(start.normal, subtract(end.normal, start.normal), share),
    )


@helper
def relative(ball: Record, tool: Tool) -> tuple[Vector, Vector]:
    """The ball's position and velocity less the tool's."""
    return subtract(load(ball.position), tool.position), subtract(
        load(ball.velocity), tool.velocity
    )


@helper
def cylindrical(offset: Vector, normal: Vector) -> tuple[float, float]:
    """A point's distance from the tool's axis, and its height above the tool's face."""
    height = dot(offset, normal)
    return norm(along(offset, normal, -height)), height


@helper
def crossing(before: Vector, after: Vector, normal: Vector, height: float) -> float:
    """How far off the axis a move passes down through the plane at `height`; infinite if never."""
    has_crossed, point = crossing_point(before, after, normal, height)
    return cylindrical(point, normal)[0] if has_crossed else math.inf


@helper
def crossing_point(
    before: Vector, after: Vector, normal: Vector, height: float
) -> tuple[bool, Vector]:
    above, below = dot(before, normal) - height, dot(after, normal) - height
    if not above > 0.0 >= below:
        return False, after
    return True, along(before, subtract(after, before), above / (above - below))


@helper
def landing(offset: Vector, velocity: Vector, height: float) -> tuple[float, float, float]:
    """Where (x, y) and when a ball comes down through `height`, leaving the air out.

    For a flight that stays lower it is the apex, and for one that has passed it is now.
    """
    rise = velocity[2]
    impact = math.sqrt(max(rise * rise + 2 * GRAVITY * (offset[2] - height), 0.0))
    time = max(rise + impact, 0.0) / GRAVITY
    return offset[0] + time * velocity[0], offset[1] + time * velocity[1], time


@helper
def air_drag(rig: Record, ball: Record) -> float:
    """Its deceleration over its squared speed (1/m). The air slows a heavier ball less."""
    return float(rig.ball_drag * rig.ball_mass / ball.mass)


@helper
def free_acceleration(velocity: Vector, drag: float) -> Vector:
    """By gravity and the air."""
    gravity = scale(DOWN, GRAVITY)
    return along(gravity, velocity, -drag * norm(velocity)) if drag else gravity


@helper
def fly(rig: Record, ball: Record, step: float) -> None:
    """Free flight for `step` seconds, by the leapfrog method."""
    velocity = load(ball.velocity)
    velocity = along(velocity, free_acceleration(velocity, air_drag(rig, ball)), step / 2)
    store(ball.position, along(load(ball.position), velocity, step))
    store(
        ball.velocity, along(velocity, free_acceleration(velocity, air_drag(rig, ball)), step / 2)
    )


@helper
def bounce(rig: Record, ball: Record, tool: Tool, next_tool: Tool, step: float) -> float:
    """Like `fly`, but the ball bounces or rolls on the plane of the tool's face, which has no edge.

    Returns how far from the tool's centre it touched, or -1 if it did not.
    """
    position, velocity = load(ball.position), load(ball.velocity)
    gap = _gap(rig, ball, tool)
    fly(rig, ball, step)
    next_gap = _gap(rig, ball, next_tool)
    if next_gap >= 0.0 or gap < -rig.ball_radius:
        return -1.0
    share = gap / (gap - next_gap) if gap > 0.0 else 0.0
    store(ball.position, position)
    store(ball.velocity, velocity)
    fly(rig, ball, share * step)
    face = between(tool, next_tool, step, share)
    offset, approach = relative(ball, face)
    tilting = dot(offset, subtract(next_tool.normal, tool.normal)) / step
    collide(rig, ball, along(approach, face.normal, tilting), face.normal, ball.restitution)
    fly(rig, ball, (1 - share) * step)
    sunk = max(-_gap(rig, ball, next_tool), 0.0)
    store(ball.position, along(load(ball.position), next_tool.normal, sunk))
    return cylindrical(offset, face.normal)[0]


@helper
def _gap(rig: Record, ball: Record, tool: Tool) -> float:
    return float(dot(subtract(load(ball.position), tool.position), tool.normal) - rig.ball_radius)


@helper
def collide(
    rig: Record, ball: Record, approach: Vector, normal: Vector, restitution: float
) -> None:
    """Newton's restitution, and Coulomb's friction up to the point where the ball rolls."""
    closing = dot(approach, normal)
    rebound = (1 + restitution) * max(-closing, 0.0)
    slip = add(along(approach, normal, -closing), cross(normal, load(ball.spin)))
    to_rolling = rig.ball_inertia / (1 + rig.ball_inertia)
    grip = scale(slip, -clip(rig.friction * rebound / (norm(slip) + 1e-12), 0.0, to_rolling))
    store(ball.velocity, add(along(load(ball.velocity), normal, rebound), grip))
    store(ball.spin, along(load(ball.spin), cross(grip, normal), 1 / rig.ball_inertia))
    ball.impulse += rebound
