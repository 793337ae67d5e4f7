"""Judge a simulated episode from the true positions of ball and cup."""

import math

from rl_robot.core.compiled import Record, helper, layout
from rl_robot.core.vectors import Vector, along, dot, load, norm, store, subtract

UP = (0.0, 0.0, 1.0)

REFEREE = layout(
    offset=(float, 3),  # the ball from the cup's floor, when last watched
    came_through_opening=bool,
    time_inside=float,
    miss=float,  # m from the cup's centre, of this step's fall past the rim; infinite if none
)


@helper
def cylindrical(offset: Vector, opening: Vector) -> tuple[float, float]:
    """A point's distance from the cup's axis, and its height above the cup's floor."""
    height = dot(offset, opening)
    return norm(along(offset, opening, -height)), height


@helper
def is_inside(rig: Record, offset: Vector, opening: Vector) -> bool:
    radius, height = cylindrical(offset, opening)
    return bool(radius < rig.cup_radius and 0.0 < height <= rig.cup_depth)


@helper
def rim_crossing(rig: Record, before: Vector, after: Vector, opening: Vector) -> float:
    """How far off the axis a move passes inwards through the rim's plane; infinite if never."""
    return _descent(before, after, opening, rig.cup_depth)


@helper
def start_referee(referee: Record, offset: Vector) -> None:
    store(referee.offset, offset)
    referee.came_through_opening, referee.time_inside, referee.miss = False, 0.0, math.inf


@helper
def watch(referee: Record, rig: Record, offset: Vector, opening: Vector, step: float) -> None:
    """Follow the ball, now at `offset` from the cup's floor, over one physics step."""
    before = load(referee.offset)
    # Kober and Peters measure in the horizontal plane through the rim's centre.
    referee.miss = min(
        referee.miss,
        _descent(
            along(before, opening, -rig.cup_depth), along(offset, opening, -rig.cup_depth), UP, 0.0
        ),
    )
    if rim_crossing(rig, before, offset, opening) < rig.cup_radius:
        referee.came_through_opening = True
    elif referee.came_through_opening:
        referee.time_inside += step
    if not is_inside(rig, offset, opening):
        referee.came_through_opening, referee.time_inside = False, 0.0
    store(referee.offset, offset)


@helper
def is_held(referee: Record, rig: Record) -> bool:
    return bool(referee.time_inside >= rig.hold_time)


@helper
def _descent(before: Vector, after: Vector, axis: Vector, height: float) -> float:
    above, below = dot(before, axis) - height, dot(after, axis) - height
    if not above > 0.0 >= below:
        return math.inf
    return cylindrical(along(before, subtract(after, before), above / (above - below)), axis)[0]
