"""The string, the air, the cup's mount and the sensor's errors, from where the ball was seen.

Two facts need no initial state. A taut string keeps its length. And taut or slack, it pulls along
itself, so the ball's acceleration less that of gravity and air has no moment about the cup.
"""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline, make_lsq_spline
from scipy.optimize import least_squares

from rl_robot.adaptation.estimate import BEYOND_DOUBT, Estimate, is_determined, standard_errors
from rl_robot.adaptation.swings import LoggedSwing
from rl_robot.core.arrays import Array
from rl_robot.recordings.tool_motion import tool_poses
from rl_robot.robots.ball import DOWN, GRAVITY
from rl_robot.tasks.rig import Rig

KNOT_SPACING = 0.05  # s, of the spline through the sightings
WINDOW = np.hanning(22)[1:-1] / 10.5  # moments are averaged over these many times
WINDOW_STEP = 0.01  # s
LENGTH_NOISE, MOMENT_NOISE = 0.001, 0.02  # m and m²/s², beyond which residuals count less
TAUT_TENSION = 3.0  # m/s²
NUDGE = 0.001  # m and s, for slopes
SAME_DELAY = 0.002  # s by which the stamps of two swings may differ in their error
DELAYS_TRIED = np.linspace(-0.25, 0.25, 51)  # s; far from the truth, a fit may lose its way

# Each value's name, unit, how far from the config it is expected to be, and the precision wanted.
VALUES = [
    ("string length", "m", 0.05, 0.001),
    ("ball drag", "1/m", 0.03, 0.01),
    ("sensor delay", "s", 0.02, 0.002),
    *((f"sensor offset {axis}", "m", 0.02, 0.002) for axis in "xyz"),
    *((f"cup mount {axis}", "m", 0.004, 0.0013) for axis in "xyz"),
]
PRIORS, PRECISIONS = np.array([each[2:] for each in VALUES]).T
LENGTH, DRAG, DELAY, OFFSET, MOUNT = 0, 1, 2, slice(3, 6), slice(6, 9)


@dataclass(frozen=True)
class BallFit:
    """A value that the swings do not determine is as configured."""

    length: float
    drag: float
    sensor_delay: float  # s to add to `ball_sensor.delay`, for the newest swing
    sensor_offset: Array  # m to add to `ball_sensor.position`
    mount: Array  # m to add to `rig.arm.cup_position`
    noise: float  # m on each axis of a sighting
    length_error: float  # m; the median that the fit leaves
    estimates: list[Estimate]  # in the order of VALUES
    earlier_delays: dict[int, float]  # as `sensor_delay`, by the last swing before each change


def fit_ball(swings: list[LoggedSwing], rig: Rig) -> BallFit:
    """The swings must be in order. A sensor's stamps may have another error after each restart."""
    parts = rig.settings.rig
    mounts = [_remounted(rig, NUDGE * axis) for axis in np.eye(3)]
    tracks = [_Track(swing, rig, mounts) for swing in swings]
    configured = np.array([parts.string_length, parts.ball_drag, *np.zeros(7)])
    groups, first_delays = _group_by_delay(tracks, configured)
    problem = _Problem(tracks, configured, groups)
    values, errors = problem.solve(problem.first_guess(first_delays))
    # What the data leaves open about the mount stays as configured, and the sensor takes it up.
    is_held = np.zeros(len(values), bool)
    is_held[MOUNT] = errors[MOUNT] >= PRECISIONS[MOUNT]
    values, given_mount = problem.solve(np.where(is_held, 0.0, values), is_held)
    errors = np.where(is_held, errors, given_mount)[: len(VALUES)]
    fitted, earlier = np.split(values, [len(VALUES)])
    fitted[DRAG] = max(fitted[DRAG], 0.0)
    is_known = is_determined(fitted - configured, errors, PRECISIONS)
    kept = np.where(is_known, fitted, configured)
    rows = zip(VALUES, configured, fitted, errors, is_known, strict=True)
    length, drag, delay = kept[:3].tolist()
    return BallFit(
        length,
        drag,
        delay,
        kept[OFFSET],
        kept[MOUNT],
        float(np.median([track.noise for track in tracks])),
        float(np.median(np.abs(problem.errors(values)[0]))),
        [Estimate(name, unit, *figures) for (name, unit, *_), *figures in rows],
        {int(np.flatnonzero(groups == n)[-1]): float(each) for n, each in enumerate(earlier, 1)},
    )


def _group_by_delay(tracks: list["_Track"], configured: Array) -> tuple[Array, list[float]]:
    """Each track's group, counted back from the newest as 0, and each group's delay."""
    groups, delays, weight = [], list[float](), 0.0
    for track in reversed(tracks):
        alone = _Problem([track], configured, np.zeros(1, int))
        guesses = [alone.first_guess([delay]) for delay in DELAYS_TRIED]
        values, errors = alone.solve(min(guesses, key=alone.cost))
        delay, variance = values[DELAY], errors[DELAY] ** 2
        doubt = BEYOND_DOUBT * np.sqrt(variance + 1 / weight) if delays else 0.0
        if not delays or abs(delay - delays[-1]) > max(SAME_DELAY, doubt):
            delays.append(delay)
            weight = 0.0
        weight += 1 / variance
        delays[-1] += (delay - delays[-1]) / variance / weight
        groups.append(len(delays) - 1)
    return np.array(groups[::-1]), delays


class _Problem:
    """Its values are those of VALUES, and then the sensor's delay in each earlier group."""

    def __init__(self, tracks: list["_Track"], configured: Array, groups: Array) -> None:
        self._tracks, earlier = tracks, groups.max()
        self._configured = np.append(configured, np.zeros(earlier))
        self._priors = np.append(PRIORS, np.full(earlier, PRIORS[DELAY]))
        self._delay_columns = np.append(DELAY, len(VALUES) + np.arange(earlier))
        self._groups = groups

    def first_guess(self, delays: list[float]) -> Array:
        values = self._configured.copy()
        values[self._delay_columns] = delays
        if len(lengths := self.errors(values)[0]):
            values[LENGTH] += np.median(lengths)
        return values

    def solve(self, start: Array, is_held: Array | None = None) -> tuple[Array, Array]:
        """The best values and their standard errors."""
        values, errors = start.copy(), np.zeros(len(start))
        is_free = np.ones(len(start), bool) if is_held is None else ~is_held

        def residuals(free: Array) -> Array:
            values[is_free] = free
            return self._residuals(values)

        found = least_squares(residuals, start[is_free], x_scale=self._priors[is_free], ftol=1e-6)
        values[is_free], errors[is_free] = (
            found.x,
            standard_errors(found.jac, found.fun, len(start)),
        )
        return values, errors

    def cost(self, values: Array) -> float:
        return float(np.square(self._residuals(values)).sum())

    def errors(self, values: Array) -> tuple[Array, Array]:
        """Of the length, and the moments."""
        pairs = zip(self._tracks, values[self._delay_columns][self._groups], strict=True)
        lengths, moments = zip(
            *(each.residuals(values, delay) for each, delay in pairs), strict=True
        )
        return np.concatenate(lengths), np.vstack(moments).T.ravel()

    def _residuals(self, values: Array) -> Array:
        lengths, moments = self.errors(values)
        scaled = np.append(lengths / LENGTH_NOISE, moments / MOMENT_NOISE)
        softened = np.arcsinh(scaled)  # a bounce or a tangle must not count much
        return np.append(softened, (values - self._configured) / self._priors)


def _remounted(rig: Rig, shift: Array) -> Rig:
    return rig.changed(
        {"rig.arm.cup_position": (rig.settings.rig.arm.cup_position + shift).tolist()}
    )


class _Track:
    """One swing on even steps: the ball as a smooth curve, and the cup."""

    def __init__(self, swing: LoggedSwing, rig: Rig, mounts: list[Rig]) -> None:
        stamps, _, points = swing.sightings
        stride = max(round(KNOT_SPACING / np.median(np.diff(stamps))), 2)
        knots = np.r_[[stamps[0]] * 6, stamps[stride + 3 : -stride - 3 : stride], [stamps[-1]] * 6]
        curve = make_lsq_spline(stamps, points, knots, k=5)
        spare = 1 - len(curve.c) / len(stamps)  # the share of the noise that a fit leaves
        self.noise = np.median(np.abs(curve(stamps) - points)) / 0.6745 / np.sqrt(spare)
        times = np.arange(stamps[0], stamps[-1], WINDOW_STEP)
        self._ball, self._velocity, self._acceleration = (curve(times, order) for order in range(3))

        margin = DELAYS_TRIED[-1]
        wider = np.arange(times[0] - margin, times[-1] + margin, WINDOW_STEP)
        positions = swing.joints.positions(wider)
        cups = tool_poses(rig, positions)[0]
        by_mount = [(tool_poses(each, positions)[0] - cups) / NUDGE for each in mounts]
        path = CubicSpline(wider, np.dstack([cups, *by_mount]))
        self._cup_at = functools.lru_cache(2)(lambda delay: path(times - delay))
        string = self._ball - path(times)[:, :, 0]
        pull = GRAVITY * np.array(DOWN) - self._acceleration
        tension = (pull * string).sum(axis=1) / np.linalg.norm(string, axis=1)
        self._is_taut = (tension > TAUT_TENSION) & (string[:, 2] < 0)

    def residuals(self, values: Array, delay: float) -> tuple[Array, Array]:
        """Errors of the length where the string is taut, and (windows, 3) moments."""
        length, drag = values[LENGTH], values[DRAG]
        string = self._ball + values[OFFSET] - self._cup_at(delay) @ np.append(1, values[MOUNT])
        air = drag * np.linalg.norm(self._velocity, axis=1, keepdims=True) * self._velocity
        moments = np.cross(string, self._acceleration + air - GRAVITY * np.array(DOWN))
        starts = np.arange(5, len(moments) - len(WINDOW) - 5, len(WINDOW) // 2)
        averaged = WINDOW @ moments[starts[:, None] + np.arange(len(WINDOW))]
        return np.linalg.norm(string[self._is_taut], axis=1) - length, averaged
