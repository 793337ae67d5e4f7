"""A ball on a massless string that pulls and never pushes, and passes round the cup."""

import math

from rl_robot.core.compiled import Record, helper
from rl_robot.core.vectors import Vector, add, along, dot, load, norm, scale, store, subtract
from rl_robot.tasks.ball_in_cup.contacts import bounce_in_cup, may_touch
from rl_robot.tasks.physics import GRAVITY, Tool, air_drag, cylindrical, free_acceleration
from rl_robot.tasks.tracker import OUTLIER_DISTANCE

TAUT_BAND = 0.001  # m short of its length at which the string counts as taut
SMOOTH_TENSION = 8 * GRAVITY  # m/s²; a full circle needs 6 g, so more than this is a jolt
LENGTH_MEMORY = 100  # sightings

BALL_FIELDS = {
    "floor_restitution": float,
    "is_taut": bool,
    "jolt": float,  # m/s lost to a string that snapped taut
    "length_sightings": int,  # behind the tracker's `string_length`
}


def swing_period(length: float) -> float:
    """Of a small swing (s)."""
    return 2 * math.pi * math.sqrt(length / GRAVITY)


@helper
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
def last_bend(rig: Record, offset: Vector, opening: Vector) -> tuple[Vector, float]:
    """Where a taut string to a ball at `offset` leaves the cup, and its length up to there.

    It runs from the knot to the bottom's edge, then up the wall to the rim. Points are from the
    cup's floor. A string to a ball inside the cup is slack, so its further bend does not matter.
    """
    if not rig.string_wraps:
        return (0.0, 0.0, 0.0), 0.0
    knot, height = scale(opening, -rig.cup_wall), dot(offset, opening)
    if height <= -rig.cup_wall:
        return knot, 0.0
    outer, radius = rig.cup_radius + rig.cup_wall, cylindrical(offset, opening)[0]
    edge = along(knot, along(offset, opening, -height), outer / max(radius, 1e-9))
    rise = rig.cup_wall + rig.cup_depth if radius < outer else 0.0
    return along(edge, opening, rise), outer + rise


@helper
def string_span(rig: Record, offset: Vector, opening: Vector) -> float:
    """The length of string that a ball at `offset` from the cup's floor needs (m)."""
    bend, wrapped = last_bend(rig, offset, opening)
    return wrapped + norm(subtract(offset, bend))


@helper
def _tug(
    rig: Record,
    ball: Vector,
    velocity: Vector,
    tool: Tool,
    next_tool: Tool,
    length: float,
    step: float,
) -> tuple[Vector, Vector]:
    """`string_pull` from the string's last bend, and where that is after `step`."""
    anchor = add(tool.position, last_bend(rig, subtract(ball, tool.position), tool.normal)[0])
    unchecked = subtract(along(ball, velocity, step), next_tool.position)
    bend, wrapped = last_bend(rig, unchecked, next_tool.normal)
    next_anchor = add(next_tool.position, bend)
    return string_pull(ball, velocity, anchor, next_anchor, length - wrapped, step), next_anchor


def advance(rig: Record, ball: Record, tool: Tool, next_tool: Tool, step: float) -> None:
    """A taut string keeps the length that it has, whatever that is (RATTLE).

    So the planner's derivatives are smooth, and a wrong length or a sensor's offset does not bias
    the tracker's velocity.
    """
    position, velocity, drag = load(ball.position), load(ball.velocity), air_drag(rig, ball)
    if may_touch(rig, ball, tool, step):
        ball.is_taut = False
        bounce_in_cup(rig, ball, tool, next_tool, step)
        return
    length = string_span(rig, subtract(position, tool.position), tool.normal)
    if not ball.is_taut and length <= ball.string_length - TAUT_BAND:
        length = ball.string_length
    velocity = along(velocity, free_acceleration(velocity, drag), step / 2)
    tug, anchor = _tug(rig, position, velocity, tool, next_tool, length, step)
    velocity, pulled = add(velocity, tug), norm(tug)
    position = along(position, velocity, step)
    velocity = along(velocity, free_acceleration(velocity, drag), step / 2)
    if pulled > 0.0:
        string = subtract(position, anchor)
        outwards = scale(string, 1 / norm(string))
        escape = max(dot(subtract(velocity, next_tool.velocity), outwards), 0.0)
        velocity, pulled = along(velocity, outwards, -escape), pulled + escape
    store(ball.position, position)
    store(ball.velocity, velocity)
    ball.is_taut = pulled > 0.0
    ball.impulse += pulled
    ball.jolt += max(pulled - SMOOTH_TENSION * step, 0.0)


def pull(rig: Record, ball: Record, tool: Tool, next_tool: Tool, step: float) -> Vector:
    velocity = load(ball.velocity)
    velocity = along(velocity, free_acceleration(velocity, air_drag(rig, ball)), step)
    return _tug(rig, load(ball.position), velocity, tool, next_tool, ball.string_length, step)[0]


def estimate(rig: Record, ball: Record, offset: Vector, normal: Vector, sightings: int) -> None:
    """Measure the string while it is taut, as it is at the start."""
    span = string_span(rig, offset, normal)
    if sightings == 0:
        ball.is_taut = True
    elif span < ball.string_length - OUTLIER_DISTANCE:
        ball.is_taut = False
    if ball.is_taut:
        ball.length_sightings = min(ball.length_sightings + 1, LENGTH_MEMORY)
        ball.string_length += (span - ball.string_length) / ball.length_sightings
