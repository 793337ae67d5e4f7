"""Judge a simulated episode from the true positions of ball and cup."""

from rl_robot.core.compiled import Record, helper
from rl_robot.core.vectors import Vector, along, load, store, subtract
from rl_robot.tasks.ball_in_cup.physics import enters
from rl_robot.tasks.physics import Tool, crossing, cylindrical

UP = (0.0, 0.0, 1.0)

REFEREE_FIELDS = {
    "offset": (float, 3),  # the ball from the cup's floor, when last watched
    "opening": (float, 3),
    "came_through_opening": bool,
    "time_inside": float,
}


@helper
def is_inside(rig: Record, offset: Vector, opening: Vector) -> bool:
    radius, height = cylindrical(offset, opening)
    return bool(radius < rig.cup_radius and 0.0 < height <= rig.cup_depth)


def judge(rig: Record, referee: Record, ball: Record, tool: Tool, step: float) -> None:
    """A miss is the distance from the cup's centre of a fall past the rim."""
    before, offset = load(referee.offset), subtract(load(ball.position), tool.position)
    # Kober and Peters measure in the horizontal plane through the rim's centre.
    start, end = (
        along(before, tool.normal, -rig.cup_depth),
        along(offset, tool.normal, -rig.cup_depth),
    )
    referee.miss = min(referee.miss, crossing(start, end, UP, 0.0))
    if enters(rig, before, offset, tool.normal):
        referee.came_through_opening = True
    elif referee.came_through_opening:
        referee.time_inside += step
    referee.is_hidden = is_inside(rig, offset, tool.normal)
    if not referee.is_hidden:
        referee.came_through_opening, referee.time_inside = False, 0.0
    referee.is_over = referee.is_success = referee.time_inside >= rig.hold_time
    store(referee.offset, offset)
    store(referee.opening, tool.normal)
