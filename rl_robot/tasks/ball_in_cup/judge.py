"""Judge a simulated episode from the true positions of ball and cup."""

from rl_robot.core.compiled import Record
from rl_robot.core.vectors import along, load, norm, store, subtract
from rl_robot.tasks.ball_in_cup.contacts import is_inside
from rl_robot.tasks.physics import Tool, crossing

UP = (0.0, 0.0, 1.0)
STOPPED = 0.02  # m/s of the cup

REFEREE_FIELDS = {
    "offset": (float, 3),  # the ball from the cup's floor, when last watched
    "opening": (float, 3),
    "came_through_opening": bool,
    "time_inside": float,
}


def judge(rig: Record, referee: Record, ball: Record, tool: Tool, step: float) -> None:
    """A miss is the distance from the cup's centre of a fall past the rim."""
    before, offset = load(referee.offset), subtract(load(ball.position), tool.position)
    # Kober and Peters measure in the horizontal plane through the rim's centre.
    start, end = (
        along(before, tool.normal, -rig.cup_depth),
        along(offset, tool.normal, -rig.cup_depth),
    )
    referee.miss = min(referee.miss, crossing(start, end, UP, 0.0))
    if crossing(before, offset, tool.normal, rig.cup_depth) < rig.cup_radius:
        referee.came_through_opening = True
    elif referee.came_through_opening:
        referee.time_inside += step
    referee.is_hidden = is_inside(rig, offset, tool.normal)
    if not referee.is_hidden:
        referee.came_through_opening, referee.time_inside = False, 0.0
    is_held = referee.time_inside >= rig.hold_time and norm(tool.velocity) < STOPPED
    referee.is_over = referee.is_success = is_held
    store(referee.offset, offset)
    store(referee.opening, tool.normal)
