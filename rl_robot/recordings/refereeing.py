"""The task's `judge` on a sighted ball, as the simulation's referee runs it on the true one."""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, boxed, kernel, new_record
from rl_robot.core.vectors import load, store
from rl_robot.recordings.smoothing import SmoothJoints
from rl_robot.recordings.tool_motion import load_tool, tool_states
from rl_robot.tasks import hooks
from rl_robot.tasks.physics import DOWN, GRAVITY
from rl_robot.tasks.rig import Rig

SUBSTEPS = 5
BLIND_FLIGHT = 0.04  # s that a ball flies on after it vanished


def judge_steps(
    stamps: Array, points: Array, arm: SmoothJoints, times: Array, rig: Rig
) -> tuple[Array, Array]:
    """For each step between `times`, the referee's `miss` and `is_over`."""
    misses, is_over = np.full(len(times) - 1, np.inf), np.zeros(len(times) - 1, bool)
    stamps, first = np.unique(stamps, return_index=True)
    if len(stamps) < 2:
        return misses, is_over
    stamps, points = _with_blind_flights(stamps, points[first])
    substeps = np.linspace(times[0], times[-1], SUBSTEPS * len(misses) + 1)[1:]
    substeps = substeps.clip(stamps[0], stamps[-1])
    path = np.column_stack([np.interp(substeps, stamps, column) for column in points.T])
    balls = np.stack([path, np.gradient(path, rig.period / SUBSTEPS, axis=0)], axis=1)
    records = rig.record, new_record(rig.layouts.referee), boxed(rig.record.start).copy()[0]
    _judge(*records, balls, tool_states(rig, arm.waypoints(substeps)), misses, is_over)
    return misses, is_over


def _with_blind_flights(stamps: Array, points: Array) -> tuple[Array, Array]:
    """The moment that matters most lies after the last sighting, if the tool hides it."""
    last = 1 + np.flatnonzero(np.diff(stamps[1:], append=np.inf) > 2 * BLIND_FLIGHT)
    span = (stamps[last] - stamps[last - 1])[:, None]
    flown = (points[last] - points[last - 1]) * BLIND_FLIGHT / span
    fallen = GRAVITY * BLIND_FLIGHT * (BLIND_FLIGHT + span) / 2 * np.array(DOWN)
    return (
        np.insert(stamps, last + 1, stamps[last] + BLIND_FLIGHT),
        np.insert(points, last + 1, points[last] + flown + fallen, axis=0),
    )


@kernel
def _judge(
    rig: Record,
    referee: Record,
    ball: Record,
    balls: Array,
    tools: Array,
    misses: Array,
    is_over: Array,
) -> None:
    """`balls` holds a position and a velocity for each substep."""
    for step in range(len(misses)):
        referee.miss, referee.is_over = math.inf, False  # a recording may go on
        for row in range(step * SUBSTEPS, (step + 1) * SUBSTEPS):
            store(ball.position, load(balls[row, 0]))
            store(ball.velocity, load(balls[row, 1]))
            referee.time += rig.period / SUBSTEPS
            if not referee.is_over:
                hooks.judge(rig, referee, ball, load_tool(tools[row]), rig.period / SUBSTEPS)
        misses[step], is_over[step] = referee.miss, referee.is_over
