"""A ball on a massless string that pulls and never pushes.

Nothing bounces here. A ball that clears the rim stays in the tool, and any other touch is a miss.
"""

import math

from rl_robot.core.compiled import Record, helper
from rl_robot.core.vectors import Vector, along, dot, load, norm, scale, store, subtract
from rl_robot.tasks.physics import GRAVITY, Tool, crossing, cylindrical, free_acceleration
from rl_robot.tasks.tracker import OUTLIER_DISTANCE

TAUT_BAND = 0.001  # m short of its length at which the string counts as taut
SMOOTH_TENSION = 8 * GRAVITY  # m/s²; a full circle needs 6 g, so more than this is a jolt
LENGTH_MEMORY = 100  # sightings

BALL_FIELDS = {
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


def advance(rig: Record, ball: Record, tool: Tool, next_tool: Tool, step: float) -> None:
    """A taut string keeps the ball's distance, whatever that is.

    So the planner's derivatives are smooth, and a wrong length or a sensor's offset does not bias
    the tracker's velocity.
    """
    position, velocity = load(ball.position), load(ball.velocity)
    before = subtract(position, tool.position)
    length = norm(before)
    if not ball.is_taut and length <= ball.string_length - TAUT_BAND:
        length = ball.string_length
    anchors = tool.position, next_tool.position, next_tool.velocity
    position, velocity, pulled = advance_ball(
        position, velocity, *anchors, length, step, rig.ball_drag
    )
    store(ball.position, position)
    store(ball.velocity, velocity)
    ball.is_taut = pulled > 0.0
    ball.impulse += pulled
    ball.jolt += max(pulled - SMOOTH_TENSION * step, 0.0)
    if not ball.is_taut:
        after = subtract(position, next_tool.position)
        ball.is_carried |= enters(rig, before, after, next_tool.normal)
        ball.is_lost |= _touches_cup(rig, after, next_tool.normal)


def pull(rig: Record, ball: Record, tool: Vector, next_tool: Vector, step: float) -> Vector:
    velocity = load(ball.velocity)
    velocity = along(velocity, free_acceleration(velocity, rig.ball_drag), step)
    return string_pull(load(ball.position), velocity, tool, next_tool, ball.string_length, step)


def estimate(rig: Record, ball: Record, offset: Vector, sightings: int) -> None:
    """Measure the string while it is taut, as it is at the start."""
    distance = norm(offset)
    if sightings == 0:
        ball.is_taut = True
    elif distance < ball.string_length - OUTLIER_DISTANCE:
        ball.is_taut = False
    if ball.is_taut:
        ball.length_sightings = min(ball.length_sightings + 1, LENGTH_MEMORY)
        ball.string_length += (distance - ball.string_length) / ball.length_sightings


@helper
def enters(rig: Record, before: Vector, after: Vector, opening: Vector) -> bool:
    """Whether a move, given from the cup's floor, passes in through the rim."""
    return bool(crossing(before, after, opening, rig.cup_depth) < rig.cup_radius)


@helper
def _touches_cup(rig: Record, offset: Vector, opening: Vector) -> bool:
    radius, height = cylindrical(offset, opening)
    beside = max(radius - rig.cup_radius - rig.cup_wall, 0.0)
    if height > 0.0:  # the wall is nearest, from outside or inside
        beside = max(beside, rig.cup_radius - radius)
    beyond = max(height - rig.cup_depth, -rig.cup_wall - height, 0.0)
    return bool(beside**2 + beyond**2 < rig.ball_radius**2)
