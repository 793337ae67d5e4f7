"""How ros2_control's joint_trajectory_controller treats its topic, for the simulation.

It follows release 6.9 with a position interface. Jazzy's is the same without
`allow_trajectory_replacement`.
"""

import bisect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.robots.audit import boundary_polynomial

Point = tuple[float, Sequence[float], Sequence[float], Sequence[float]]  # time, then derivatives


class TrajectoryController:
    """`parameters` has the real one's names. As there, the tolerances are read only once."""

    def __init__(self, parameters: Mapping[str, Any], positions: Array) -> None:
        self.parameters, self._names = dict(parameters), parameters["joints"]
        self.speed_scaling = 1.0
        self._goal_time = parameters["constraints.goal_time"] or np.inf  # zero checks nothing
        self._path_tolerance, self._goal_tolerance = (
            np.array([parameters[f"constraints.{name}.{kind}"] or np.inf for name in self._names])
            for kind in ("trajectory", "goal")
        )
        self._sampled_at = self._cursor = 0.0  # the clock's time, and the trajectory's
        self._command, self.accepted_at = positions, -np.inf
        self._times: list[float]
        self._hold(positions)

    def accept(
        self, names: Sequence[str], start: float, points: Sequence[Point], now: float, arm: Array
    ) -> None:
        """`arm` is the measured (2, joints) state. Raises ValueError where the real one rejects."""
        times, states = self._read(names, start, points, now)
        before, is_moving = self._state_at(self._cursor), len(self._times) > 1
        if self.parameters["allow_trajectory_replacement"] and is_moving:
            times = [time + max(now - start, 0) for time in times]  # a past stamp means now
        elif not self.parameters["interpolate_from_desired_state"]:
            before = np.vstack([arm, 0 * arm[0]])
        if times[0] > now:
            times, states = [now, *times], [before, *states]
        self._times, self._states, self._cursor, self._sampled_at = times, states, now, now
        self.is_holding, self._is_new, self.accepted_at = False, True, now

    def update(self, time: float, measured: Array) -> Array:
        """The command. Outside a tolerance it holds the arm where it is, until the next message."""
        self._cursor += (time - self._sampled_at) * (1 if self._is_new else self.speed_scaling)
        wanted, overtime = self._state_at(self._cursor)[0], self._cursor - self._times[-1]
        tolerance: Array | float = np.inf
        if self._is_new or overtime < 0:
            tolerance = self._path_tolerance
        elif overtime > self._goal_time:
            tolerance = self._goal_tolerance
        self._sampled_at, self._is_new = time, False
        if not self.is_holding and (np.abs(wanted - measured) > tolerance).any():
            self._hold(measured)
        else:
            self._command = wanted
        return self._command

    def _hold(self, positions: Array) -> None:
        self._times, self._states = [0.0], [np.array([positions, 0 * positions, 0 * positions])]
        self.is_holding, self._is_new = True, False

    def _read(
        self, names: Sequence[str], start: float, points: Sequence[Point], now: float
    ) -> tuple[list[float], list[Array]]:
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
        return times, states

    def _state_at(self, time: float) -> Array:
        """(3, joints), on a line, cubic or quintic, by what both neighbouring points give."""
        after = bisect.bisect_right(self._times, time)
        if after in (0, len(self._times)):
            positions = self._states[min(after, len(self._times) - 1)][0]
            return np.array([positions, 0 * positions, 0 * positions])
        start, end = self._states[after - 1], self._states[after]
        span, orders = self._times[after] - self._times[after - 1], min(len(start), len(end))
        scales, exponents = span ** np.arange(3)[:, None], np.arange(2 * orders)
        powers = ((time - self._times[after - 1]) / span) ** (exponents - [[0], [1], [2]]).clip(0)
        powers *= [exponents**0, exponents, exponents * (exponents - 1)]
        ends = np.vstack([start[:orders] * scales[:orders], end[:orders] * scales[:orders]])
        return np.asarray(powers @ boundary_polynomial(orders) @ ends / scales)
