"""The ball's bounces on the cup, which is a tube on a disc."""

import math

from rl_robot.core.compiled import Record, helper
from rl_robot.core.vectors import Vector, along, clip, dot, load, norm, scale, store
from rl_robot.tasks.physics import GRAVITY, Tool, between, collide, cylindrical, fly, relative

SHORTEST_PART = 0.001  # s, of a step


@helper
def _cup_reach(rig: Record) -> float:
    """Farther than this from the cup's floor, the ball cannot touch the cup (m)."""
    outer = rig.cup_radius + rig.cup_wall
    return float(math.sqrt(outer**2 + rig.cup_depth**2) + rig.ball_radius)


@helper
def is_inside(rig: Record, offset: Vector, opening: Vector) -> bool:
    radius, height = cylindrical(offset, opening)
    return bool(radius < rig.cup_radius and 0.0 < height <= rig.cup_depth)


@helper
def may_touch(rig: Record, ball: Record, tool: Tool, step: float) -> bool:
    offset, velocity = relative(ball, tool)
    travel = (norm(velocity) + GRAVITY * step) * step
    is_near = norm(offset) < _cup_reach(rig) + travel
    return is_near and (
        is_inside(rig, offset, tool.normal) or nearest_surface(rig, offset, tool.normal)[0] < travel
    )


@helper
def nearest_surface(rig: Record, offset: Vector, opening: Vector) -> tuple[float, Vector, bool]:
    """The gap between cup and ball, the cup's normal there, and whether that is its floor."""
    radius, height = cylindrical(offset, opening)
    outer, bottom = rig.cup_radius + rig.cup_wall, -rig.cup_wall
    to_wall = (
        radius - clip(radius, rig.cup_radius, outer),
        height - clip(height, bottom, rig.cup_depth),
    )
    to_disc = radius - min(radius, outer), height - clip(height, bottom, 0.0)
    is_disc = to_disc[0] ** 2 + to_disc[1] ** 2 < to_wall[0] ** 2 + to_wall[1] ** 2
    out, up = to_disc if is_disc else to_wall
    distance = math.sqrt(out * out + up * up) + 1e-12
    away = along(scale(opening, up), along(offset, opening, -height), out / max(radius, 1e-9))
    return distance - rig.ball_radius, scale(away, 1 / distance), is_disc and up > 0.0


@helper
def bounce_in_cup(rig: Record, ball: Record, tool: Tool, next_tool: Tool, step: float) -> None:
    """With a slack string. No part of the step is long enough to pass through a wall."""
    time, cup = 0.0, tool
    while True:
        offset, velocity = relative(ball, cup)
        gap, normal, is_floor = nearest_surface(rig, offset, cup.normal)
        if gap < 0.0:
            restitution = ball.floor_restitution if is_floor else ball.restitution
            if dot(velocity, normal) < 0.0:  # it has been on its way back since it touched
                gap *= 1 + restitution
            store(ball.position, along(load(ball.position), normal, -gap))
            collide(rig, ball, velocity, normal, restitution)
        if time >= step:
            break
        part = min(max(gap / (norm(velocity) + GRAVITY * step), SHORTEST_PART), step - time)
        fly(rig, ball, part)
        time += part + 1e-12
        cup = between(tool, next_tool, step, time / step)
    offset, velocity = relative(ball, next_tool)
    if is_inside(rig, offset, next_tool.normal):
        ball.has_entered = True
        ball.is_carried |= (
            _highest_rise(rig, ball, offset, velocity, next_tool.normal) < rig.cup_depth
        )


@helper
def _highest_rise(
    rig: Record, ball: Record, offset: Vector, velocity: Vector, opening: Vector
) -> float:
    """Of a ball in the cup, above its floor (m). The wall may turn some sideways motion upwards."""
    sideways, rise = cylindrical(velocity, opening)
    apex = dot(offset, opening) - rig.ball_radius + rise**2 / (2 * GRAVITY)
    if rise < 0.0:
        apex *= ball.floor_restitution**2
    return float(rig.ball_radius + apex + ball.restitution * sideways**2 / (2 * GRAVITY))
