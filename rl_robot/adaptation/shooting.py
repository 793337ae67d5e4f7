"""Multiple shooting: the task's `advance` predicts short windows of sightings.

Each window starts from a state of its own, which is fitted along with the rig's values. So are
small errors in each impact's strength and time, which no model gets exactly right.
"""

import functools
import math

import numpy as np
from scipy.ndimage import maximum_filter1d

from rl_robot.adaptation.attempts import LoggedAttempt
from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, boxed, kernel
from rl_robot.core.vectors import along, load, store, subtract
from rl_robot.recordings.recording import Sightings
from rl_robot.recordings.tool_motion import load_tool, tool_states
from rl_robot.robots.settings import MOUNT_KEY
from rl_robot.tasks import hooks
from rl_robot.tasks.physics import between
from rl_robot.tasks.rig import Rig
from rl_robot.tasks.tracker import NOISE_FLOOR

WINDOW = 0.8  # s
LONGEST_STEP = 0.005  # s
OPENING = 0.06  # s of a window that give its first state, and by which it may be moved
IMPACT = 0.5  # m/s of `impulse` in a step
PARTS = 3  # of a window, each with its own errors of an impact
IMPACT_STDS = np.repeat([0.01, 0.0003], PARTS)  # of its strength as a share, and of its time (s)
WILD = 1e4  # times the noise; a prediction that has run away counts as this far off
# The rig's values are the task's `fitted` settings, and then these.
DELAY, OFFSET, MOUNT = -7, slice(-6, -3), slice(-3, None)


class Windows:
    """A state is the ball's position and velocity, the task's `state`, and the impacts' errors."""

    def __init__(self, attempts: list[LoggedAttempt], rig: Rig, span: float = WINDOW) -> None:
        self._attempts, self._rig = attempts, rig
        self.noise = float(np.median([each.noise for each in attempts]))
        self.unit = max(self.noise, NOISE_FLOOR)  # m, of `errors`
        gap = np.median(np.concatenate([np.diff(each.sightings.stamps) for each in attempts]))
        size = round(min(span / gap, *(len(each.sightings.stamps) for each in attempts)))
        self._opening = max(round(OPENING / gap), 3)
        cuts = [_cut(each.sightings, size, self._opening) for each in attempts]
        self.stamps, self.points = map(np.concatenate, zip(*cuts, strict=True))
        self.owners = np.repeat(range(len(cuts)), [len(stamps) for stamps, _ in cuts])
        self.measurements = 3 * sum(len(np.unique(stamps)) for stamps, _ in cuts)  # once each

        first, names = rig.entries["ball_offset"].start, list(rig.task.fitted)
        # Settings that the task's `estimate` measures: their places among values and in a state.
        self._measured = [names.index(name) for name in rig.task.state if name in names]
        self._columns = [rig.entries[names[each]].start - first for each in self._measured]
        self._usual = np.zeros(rig.state_size - first + 2 * PARTS)
        self.free_columns = sorted({*range(len(self._usual))} - {*self._columns})
        hooks.save_state(rig.record, rig.record.start, self._usual[6:])
        self._tools = functools.lru_cache(2)(self._tools)  # type: ignore[method-assign]

    def first_states(self, values: Array) -> Array:
        states = np.tile(self._usual, (len(self.owners), 1))
        for state, stamps, points in zip(states, self.stamps, self.points, strict=True):
            opening = stamps[: self._opening] - stamps[0], points[: self._opening] + values[OFFSET]
            state[:6] = np.polynomial.polynomial.polyfit(*opening, 2)[:2].ravel()
        return states

    def errors(self, values: Array, delays: Array, states: Array) -> tuple[Array, Array]:
        """(windows, axes and measured settings, sightings), and (windows, impacts' errors)."""
        paths = self.predict(values, delays, states)
        misses = paths[:, :, :3] - self.points - values[OFFSET]
        drifts = paths[:, :, self._columns] - values[self._measured]
        errors = np.nan_to_num(np.dstack([misses, drifts]) / self.unit, nan=WILD).clip(-WILD, WILD)
        impacts = states[:, -2 * PARTS :] / IMPACT_STDS
        return errors.swapaxes(1, 2), impacts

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


def _cut(sightings: Sightings, size: int, opening: int) -> tuple[Array, Array]:
    """Stamps and points of windows that cover an attempt. None opens at an impact."""
    stamps, _, points = sightings
    bends = np.linalg.norm(np.diff(np.gradient(points, stamps, axis=0), axis=0), axis=1)
    bends = maximum_filter1d(bends, 2 * opening, origin=-opening // 2)
    last = len(stamps) - size
    even = np.linspace(0, last, math.ceil(len(stamps) / size), dtype=int)
    choices = (even[:, None] + np.arange(-2 * opening, 2 * opening)).clip(0, last)
    firsts = choices[np.arange(len(even)), bends[choices].argmin(axis=1)]
    rows = firsts[:, None] + np.arange(size)
    return stamps[rows], points[rows]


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
                velocity, ball.impulse = load(ball.velocity), 0.0
                hooks.advance(rig, ball, tool, next_tool, span / steps)
                if ball.impulse > IMPACT:
                    change = subtract(load(ball.velocity), velocity)
                    part = row * PARTS // len(path) - PARTS
                    store(ball.velocity, along(load(ball.velocity), change, path[0, part - PARTS]))
                    store(ball.position, along(load(ball.position), change, path[0, part]))
                tool = next_tool
            hooks.estimate(
                rig, ball, subtract(load(seen[window, row]), end.position), end.normal, sightings
            )
            sightings += 1
            store(path[row, :3], load(ball.position))
            hooks.save_state(rig, ball, path[row, 6:])
