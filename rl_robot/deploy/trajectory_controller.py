"""How ros2_control's joint_trajectory_controller treats its topic on Jazzy, for the simulation."""

import bisect
from collections.abc import Sequence

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.robots.audit import boundary_polynomial

Point = tuple[float, Sequence[float], Sequence[float], Sequence[float]]  # time, then derivatives


class TrajectoryController:
    """A new trajectory replaces the old one. Before its first point, it starts from the arm."""

    def __init__(self, names: list[str], positions: Array) -> None:
        self._names = names
        self._times, self._states = [0.0], [positions[None]]

    def accept(
        self, names: Sequence[str], start: float, points: Sequence[Point], now: float, arm: Array
    ) -> None:
        """`arm` is the measured (2, joints) state. Raises ValueError where the real one rejects."""
        if sorted(names) != sorted(self._names):
            raise ValueError("its joints are not the controller's")
        if not points:
            raise ValueError("it has no points")
        order = [list(names).index(name) for name in self._names]
        times, states = [start + point[0] for point in points], []
        for _, *rows in points:
            given = rows[: next((n for n, row in enumerate(rows) if not len(row)), 3)]
            if not given or any(len(row) != len(order) for row in given):
                raise ValueError("a point lacks values")
            states.append(np.array(given)[:, order])
        if (np.diff(times) <= 0).any():
            raise ValueError("its times do not increase")
        if states[-1][1:2].any():
            raise ValueError("its last point's velocity is not zero")
        if times[-1] < now:
            raise ValueError("it ends in the past")
        if not all(np.isfinite(state).all() for state in states):
            raise ValueError("it is not finite")
        if times[0] > now:
            times, states = [now, *times], [np.vstack([arm, 0 * arm[0]]), *states]
        self._times, self._states = times, states

    def sample(self, time: float) -> Array:
        """Positions on a line, cubic or quintic, by what both neighbouring points give."""
        after = bisect.bisect_right(self._times, time)
        if after in (0, len(self._times)):
            return np.array(self._states[min(after, len(self._times) - 1)][0])
        start, end = self._states[after - 1], self._states[after]
        span, orders = self._times[after] - self._times[after - 1], min(len(start), len(end))
        scales = span ** np.arange(orders)[:, None]
        powers = ((time - self._times[after - 1]) / span) ** np.arange(2 * orders)
        ends = np.vstack([start[:orders] * scales, end[:orders] * scales])
        return np.asarray(powers @ boundary_polynomial(orders) @ ends)
