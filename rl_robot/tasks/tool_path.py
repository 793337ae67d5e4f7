"""Where the cup was and will be: its commanded path, shifted to agree with measured joints."""

import math

from rl_robot.core.compiled import Record, helper, layout
from rl_robot.core.vectors import Vector, add, along, clip, dot, load, scale, store, subtract
from rl_robot.robots.command import HISTORY

MAX_LAG = 0.2  # s
LAG_PRIOR = 0.05  # (m/s)²; the weight of the expected lag against measured ones

TOOL_PATH = layout(
    period=float,
    newest=int,  # knot i is the command at time i * period
    knots=(float, (HISTORY, 2, 3)),  # a ring of positions and velocities
    lag=float,  # s by which the cup trails its command
    lag_weight=float,
    offset=(float, 3),  # what the lag leaves unexplained (m)
    normal=(float, 3),
)


@helper
def between(
    start: Vector,
    start_velocity: Vector,
    end: Vector,
    end_velocity: Vector,
    span: float,
    share: float,
) -> tuple[Vector, Vector]:
    """Position and velocity at `share` of the way along a cubic that lasts `span` seconds."""
    mean_velocity = scale(subtract(end, start), 1 / span)
    cubic = along(add(start_velocity, end_velocity), mean_velocity, -2.0)
    square = subtract(subtract(mean_velocity, start_velocity), cubic)
    position = along(start, along(start_velocity, along(square, cubic, share), share), share * span)
    return position, along(start_velocity, along(scale(square, 2.0), cubic, 3 * share), share)


@helper
def start_path(path: Record, rig: Record, pose: Record) -> None:
    path.period, path.newest = rig.period, rig.lead_steps
    path.lag, path.lag_weight = rig.expected_lag, LAG_PRIOR
    store(path.offset, (0.0, 0.0, 0.0))
    store(path.normal, load(pose.normal))
    for slot in range(HISTORY):
        store(path.knots[slot, 0], load(pose.tool))
        store(path.knots[slot, 1], (0.0, 0.0, 0.0))


@helper
def extend_path(path: Record, position: Vector, velocity: Vector) -> None:
    path.newest += 1
    store(path.knots[path.newest % HISTORY, 0], position)
    store(path.knots[path.newest % HISTORY, 1], velocity)


@helper
def path_end(path: Record) -> float:
    """When the cup reaches the end of what has been commanded (s)."""
    return float(path.newest * path.period + path.lag)


@helper
def tool_at(path: Record, time: float) -> tuple[Vector, Vector]:
    """The cup's position and velocity."""
    steps = clip((time - path.lag) / path.period, path.newest - HISTORY + 1.0, path.newest + 0.0)
    knot = min(math.floor(steps), path.newest - 1)
    start, end = path.knots[knot % HISTORY], path.knots[(knot + 1) % HISTORY]
    position, velocity = between(
        load(start[0]), load(start[1]), load(end[0]), load(end[1]), path.period, steps - knot
    )
    return add(position, load(path.offset)), velocity


@helper
def correct_path(path: Record, time: float, measured: Record) -> None:
    """Fit lag (by recursive least squares) and offset to the pose measured at `time`."""
    expected, velocity = tool_at(path, time)
    error = add(subtract(load(measured.tool), expected), load(path.offset))
    path.lag_weight += dot(velocity, velocity)
    lag = clip(path.lag - dot(error, velocity) / path.lag_weight, 0.0, MAX_LAG)
    store(path.offset, along(error, velocity, lag - path.lag))
    store(path.normal, load(measured.normal))
    path.lag = lag
