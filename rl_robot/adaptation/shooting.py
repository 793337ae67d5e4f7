"""Multiple shooting: the task's `advance` predicts short windows of sightings.

Each window starts from a state of its own, which is fitted along with the rig's values.
"""

import functools
import math

import numpy as np

from rl_robot.adaptation.attempts import LoggedAttempt
from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, boxed, kernel
from rl_robot.core.vectors import load, store, subtract
from rl_robot.recordings.tool_motion import load_tool, tool_states
from rl_robot.robots.settings import MOUNT_KEY
from rl_robot.tasks import hooks
from rl_robot.tasks.physics import between
from rl_robot.tasks.rig import Rig

WINDOW = 0.8  # s
LONGEST_STEP = 0.005  # s
FIRST_SIGHTINGS = 4  # that give a window's first velocity
# The rig's values are the task's `fitted` settings, and then these.
DELAY, OFFSET, MOUNT = -7, slice(-6, -3), slice(-3, None)


class Windows:
    """A state is the ball's position and velocity, then the task's `state`."""

    def __init__(self, attempts: list[LoggedAttempt], rig: Rig, span: float = WINDOW) -> None:
        self._attempts, self._rig = attempts, rig
        counts = [len(each.sightings.stamps) for each in attempts]
        stamps, _, points = map(np.concatenate, zip(*(e.sightings for e in attempts), strict=True))
        size = round(min(span / np.median(np.diff(stamps)), *counts))
        firsts = [np.linspace(0, n - size, math.ceil(n / size), dtype=int) for n in counts]
        self.owners = np.repeat(range(len(attempts)), list(map(len, firsts)))
        starts = np.concatenate(firsts) + np.cumsum([0, *counts])[self.owners]
        rows = starts[:, None] + np.arange(size)
        self.stamps, self.points = stamps[rows], points[rows]

        first, names = rig.entries["ball_offset"].start, list(rig.task.fitted)
        # Settings that the task's `estimate` measures: their places among values and in a state.
        self._measured = [names.index(name) for name in rig.task.state if name in names]
        self._columns = [rig.entries[names[each]].start - first for each in self._measured]
        self.free_columns = sorted({*range(rig.state_size - first)} - {*self._columns})
        self._usual = np.zeros(rig.state_size - first)
        hooks.save_state(rig.record, rig.record.start, self._usual[6:])
        self._tools = functools.lru_cache(2)(self._tools)  # type: ignore[method-assign]

    def first_states(self, values: Array) -> Array:
        states, last = np.tile(self._usual, (len(self.owners), 1)), FIRST_SIGHTINGS - 1
        spans = self.stamps[:, last, None] - self.stamps[:, :1]
        states[:, :3] = self.points[:, 0] + values[OFFSET]
        states[:, 3:6] = (self.points[:, last] - self.points[:, 0]) / spans
        return states

    def errors(self, values: Array, delays: Array, states: Array) -> Array:
        """(windows, 3 and more, sightings): predicted less seen, and measured less `values`."""
        paths = self.predict(values, delays, states)
        misses = paths[:, :, :3] - self.points - values[OFFSET]
        drifts = paths[:, :, self._columns] - values[self._measured]
        return np.asarray(np.nan_to_num(np.dstack([misses, drifts]).swapaxes(1, 2), nan=1.0))

    def predict(self, values: Array, delays: Array, states: Array) -> Array:
        """(windows, sightings, state), with the sensor's delay given for each attempt."""
        record, seen = boxed(self._rig.record).copy()[0], self.points + values[OFFSET]
        for name, value in zip(self._rig.task.fitted, values, strict=False):
            for each in (record, record.start):
                if name in each.dtype.names:
                    each[name] = value
        paths = np.empty((*self.stamps.shape, len(self._usual)))
        paths[:, 0], paths[:, 0, self._columns] = states, values[self._measured]
        tools, ball = self._tools(tuple(delays), tuple(values[MOUNT])), boxed(record.start).copy()
        _shoot(record, ball, self.owners, self.stamps, tools, seen, paths)
        return paths

    def _tools(self, delays: tuple[float, ...], shift: tuple[float, ...]) -> Array:
        rig, mount = self._rig, np.add(self._rig.settings.rig.arm.tool_mount[0], shift)
        waypoints = [
            attempt.joints.waypoints(self.stamps[self.owners == index].ravel() - delays[index])
            for index, attempt in enumerate(self._attempts)
        ]
        rig = rig.changed({MOUNT_KEY: mount.tolist()}) if any(shift) else rig
        return tool_states(rig, np.vstack(waypoints)).reshape(*self.stamps.shape, 3, 3)


@kernel
def _shoot(
    rig: Record, balls: Array, owners: Array, stamps: Array, tools: Array, seen: Array, paths: Array
) -> None:
    """Fill each path from its first state. The ball's other fields last through an attempt."""
    ball, sightings = balls[0], 0
    for window, path in enumerate(paths):
        if window == 0 or owners[window] != owners[window - 1]:
            balls[0], sightings = rig.start, 0
            ball.is_waiting = False
        store(ball.position, load(path[0, :3]))
        store(ball.velocity, load(path[0, 3:6]))
        hooks.load_state(rig, ball, path[0, 6:])
        for row in range(len(path)):
            before = max(row - 1, 0)
            start, end = load_tool(tools[window, before]), load_tool(tools[window, row])
            span, tool = stamps[window, row] - stamps[window, before], start
            steps = math.ceil(span / LONGEST_STEP)
            for step in range(steps):
                next_tool = between(start, end, span, (step + 1) / steps)
                hooks.advance(rig, ball, tool, next_tool, span / steps)
                tool = next_tool
            hooks.estimate(rig, ball, subtract(load(seen[window, row]), end.position), sightings)
            sightings += 1
            store(path[row, :3], load(ball.position))
            hooks.save_state(rig, ball, path[row, 6:])
