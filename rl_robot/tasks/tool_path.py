"""Where the tool was and will be: its commanded path, shifted to agree with measured joints."""

import math

from rl_robot.core.compiled import Record, helper, layout
from rl_robot.core.vectors import add, along, clip, dot, load, store, subtract
from rl_robot.robots.command import HISTORY
from rl_robot.tasks.physics import Tool, between

MAX_LAG = 0.2  # s
LAG_PRIOR = 0.05  # (m/s)²; the weight of the expected lag against measured ones

TOOL_PATH = layout(
    period=float,
    newest=int,  # point i is the command at time i * period
    points=(float, (HISTORY, 3, 3)),  # a ring of positions, velocities and normals
    lag=float,  # s by which the tool trails its command
    lag_weight=float,
    offset=(float, 3),  # what the lag leaves unexplained (m)
    tilt=(float, 3),  # likewise, of the normal
)


@helper
def start_path(path: Record, rig: Record, pose: Record) -> None:
    path.period, path.newest = rig.period, rig.lead_steps - HISTORY
    path.lag, path.lag_weight = rig.expected_lag, LAG_PRIOR
    store(path.offset, (0.0, 0.0, 0.0))
    store(path.tilt, (0.0, 0.0, 0.0))
    for _ in range(HISTORY):
        extend_path(path, Tool(load(pose.tool), (0.0, 0.0, 0.0), load(pose.normal)))


@helper
def extend_path(path: Record, tool: Tool) -> None:
    path.newest += 1
    for row in range(3):
        store(path.points[path.newest % HISTORY, row], tool[row])


@helper
def path_end(path: Record) -> float:
    """When the tool reaches the end of what has been commanded (s)."""
    return float(path.newest * path.period + path.lag)


@helper
def tool_at(path: Record, time: float) -> Tool:
    steps = clip((time - path.lag) / path.period, path.newest - HISTORY + 1.0, path.newest + 0.0)
    point = min(math.floor(steps), path.newest - 1)
    start, end = path.points[point % HISTORY], path.points[(point + 1) % HISTORY]
    position, velocity, normal = between(
        Tool(load(start[0]), load(start[1]), load(start[2])),
        Tool(load(end[0]), load(end[1]), load(end[2])),
        path.period,
        steps - point,
    )
    return Tool(add(position, load(path.offset)), velocity, add(normal, load(path.tilt)))


@helper
def correct_path(path: Record, time: float, measured: Record) -> None:
    """Fit lag (by recursive least squares), offset and tilt to the pose measured at `time`."""
    expected, velocity, normal = tool_at(path, time)
    error = add(subtract(load(measured.tool), expected), load(path.offset))
    path.lag_weight += dot(velocity, velocity)
    lag = clip(path.lag - dot(error, velocity) / path.lag_weight, 0.0, MAX_LAG)
    store(path.offset, along(error, velocity, lag - path.lag))
    store(path.tilt, add(subtract(load(measured.normal), normal), load(path.tilt)))
    path.lag = lag
