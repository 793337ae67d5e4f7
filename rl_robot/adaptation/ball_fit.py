"""The task's `fitted` settings, the sensor's errors and the tool's mount, from the sightings."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from rl_robot.adaptation.attempts import LoggedAttempt
from rl_robot.adaptation.estimate import BEYOND_DOUBT, Estimate, is_determined, standard_errors
from rl_robot.adaptation.shooting import DELAY, MOUNT, Windows
from rl_robot.core.arrays import Array
from rl_robot.tasks.arm_task import Unknown
from rl_robot.tasks.rig import Rig

OUTLIER = 3.0  # times the noise, beyond which a sighting counts less
NUDGE = 1e-6  # for slopes
ITERATIONS, SCAN_ITERATIONS, STATE_ITERATIONS = 30, 5, 2
SETTLED = 0.02  # of its precision, by which a value may still change
GOOD_FIT = 2.5  # times the noise
LONGEST_STEP, LONGEST_CHANGE = 1.0, 0.5  # of a value in its prior's widths, and of a state (SI)
STATE_STEP = 0.1  # damps the change of a state that a window hardly shows
SAME_DELAY = 0.002  # s by which the stamps of two attempts may differ in their error
DELAYS_TRIED = np.linspace(-0.25, 0.25, 21)  # s; far from the truth, a fit may lose its way


class BallFit(NamedTuple):
    values: Array  # as `Windows` orders them; as configured where they are not determined
    estimates: list[Estimate]  # likewise. The sensor's and the mount's add to their settings.
    noise: float  # m on each axis of a sighting
    error: float  # m; the median that the fit leaves
    earlier_delays: dict[int, float]  # the sensor's, by the last attempt before each change


def fit_ball(attempts: list[LoggedAttempt], rig: Rig) -> BallFit:
    """The attempts must be in order. A sensor's stamps may have another error after a restart."""
    groups, delays = _group_by_delay(attempts, rig)
    problem = Problem(windows := Windows(attempts, rig), rig, groups.tolist())
    is_free = np.ones(len(problem.configured), bool)
    values, errors = problem.solve(problem.first_guess(attempts[-1], delays), is_free)
    # What the data leaves open about the mount stays as configured, and the sensor takes it up.
    is_free[MOUNT] = errors[MOUNT] < problem.precisions[MOUNT]
    values, given_mount = problem.solve(np.where(is_free, values, 0.0), is_free)
    own = slice(groups.max(), None)
    errors, configured = np.where(is_free, given_mount, errors)[own], problem.configured[own]
    fitted = np.maximum(values[own], [each.least for each in problem.unknowns.values()])
    is_known = is_determined(fitted - configured, errors, problem.precisions[own])
    rows = zip(problem.unknowns.items(), configured, fitted, errors, is_known, strict=True)
    return BallFit(
        np.where(is_known, fitted, configured),
        [Estimate(name, unknown.unit, *figures) for (name, unknown), *figures in rows],
        windows.noise,
        windows.unit * float(np.median(problem.distances)),
        {int(np.flatnonzero(groups == n + 1)[-1]): values[n] for n in range(groups.max())},
    )


def _group_by_delay(attempts: list[LoggedAttempt], rig: Rig) -> tuple[Array, list[float]]:
    """Each attempt's group, counted back from the newest as 0, and each group's delay."""
    groups, delays, weight = [], list[float](), 0.0
    for attempt in reversed(attempts):
        values, errors = Problem(Windows([attempt], rig), rig).solve_from_any_delay(attempt)
        delay, variance = values[DELAY], errors[DELAY] ** 2
        doubt = BEYOND_DOUBT * np.sqrt(variance + 1 / weight) if delays else 0.0
        if not delays or abs(delay - delays[-1]) > max(SAME_DELAY, doubt):
            delays.append(delay)
            weight = 0.0
        weight += 1 / variance
        delays[-1] += (delay - delays[-1]) / variance / weight
        groups.append(len(delays) - 1)
    return np.array(groups[::-1]), delays


class Problem:
    """Its values are the sensor's delay in each earlier group, and then those of `Windows`."""

    def __init__(self, windows: Windows, rig: Rig, groups: Sequence[int] = (0,)) -> None:
        self._windows, self._earlier = windows, max(groups)
        self._groups, self._delay_columns = list(groups), [DELAY, *range(self._earlier)]
        tool, signed = rig.task.words.tool, partial(Unknown, least=-np.inf)
        self.unknowns = {key.replace("_", " "): each for key, each in rig.task.fitted.items()} | {
            "sensor delay": signed("s", 0.02, 0.002),
            **{f"sensor offset {axis}": signed("m", 0.02, 0.002) for axis in "xyz"},
            **{f"{tool} mount {axis}": signed("m", 0.004, 0.0013) for axis in "xyz"},
        }
        rows = [self.unknowns["sensor delay"]] * self._earlier + list(self.unknowns.values())
        self._priors, self.precisions = np.transpose([(each.std, each.precision) for each in rows])
        settings = [rig.record[key] for key in rig.task.fitted]
        self.configured = np.pad(np.array(settings, float), (self._earlier, -DELAY))

    def first_guess(self, attempt: LoggedAttempt, delays: list[float]) -> Array:
        values = self.configured.copy()
        values[self._earlier : DELAY] = attempt.measured_settings
        values[self._delay_columns] = delays
        return values

    def _errors(self, values: Array, states: Array) -> tuple[Array, Array]:
        delays = values[self._delay_columns][self._groups]
        return self._windows.errors(values[self._earlier :], delays, states)

    def solve_from_any_delay(self, attempt: LoggedAttempt) -> tuple[Array, Array]:
        """For one attempt, with the mount held. Other delays are tried if zero fits poorly."""

        def fit(delay: float, iterations: int = ITERATIONS) -> tuple[float, Array, Array]:
            guess = self.first_guess(attempt, [delay])
            values, errors = self.solve(guess, np.arange(-len(guess), 0) < MOUNT.start, iterations)
            return np.expm1(np.log1p(self.distances).mean()), values, errors

        best = fit(0.0)
        if best[0] > GOOD_FIT:
            delay = min(DELAYS_TRIED, key=lambda each: fit(each, SCAN_ITERATIONS)[0])
            best = min(best, fit(delay), key=itemgetter(0))
        return best[1:]

    def solve(
        self, start: Array, is_free: Array, iterations: int = ITERATIONS
    ) -> tuple[Array, Array]:
        """The best values and their standard errors, by Gauss-Newton with Cauchy's weights.

        A state affects only its own window, so each step projects the states out.
        """
        values, columns = start.copy(), self._windows.free_columns
        self.states = states = self._windows.first_states(values)
        priors = np.diag(1 / self._priors[is_free])
        for iteration in range(iterations):
            own, rest = np.split(self._linearised(values, is_free), [len(columns)], axis=2)
            normal = own.swapaxes(1, 2) @ own + np.eye(len(columns)) / STATE_STEP**2
            taken_up = np.linalg.solve(normal, own.swapaxes(1, 2) @ rest)
            left = (rest - own @ taken_up).reshape(-1, rest.shape[2])
            jacobian = np.vstack([left[:, :-1], priors])
            residuals = np.append(left[:, -1], priors @ (values - self.configured)[is_free])
            step = -np.linalg.lstsq(jacobian, residuals, rcond=None)[0]
            step /= max(np.abs(priors @ step).max(initial=0) / LONGEST_STEP, 1)
            step *= iteration >= STATE_ITERATIONS  # the states settle first
            values[is_free] += step
            changes = taken_up @ np.append(step, 1)
            states[:, columns] -= changes.clip(-LONGEST_CHANGE, LONGEST_CHANGE)
            if step.any() and (np.abs(step) < SETTLED * self.precisions[is_free]).all():
                break
        errors = np.zeros(len(values))
        errors[is_free] = standard_errors(jacobian, residuals, len(priors))
        return values, errors

    def _linearised(self, values: Array, is_free: Array) -> Array:
        """(windows, rows, columns), weighted: slopes by the free states and values, then errors."""
        states, columns = self.states, self._windows.free_columns
        nudges = NUDGE * np.eye(states.shape[1]), NUDGE * np.eye(len(values))
        moved = [self._errors(values, states + each) for each in nudges[0][columns]]
        moved += [self._errors(values + each, states) for each in nudges[1][is_free]]
        errors, impacts = self._errors(values, states)
        self.distances = np.abs(errors[:, :3]).max(axis=1)  # in units of the noise
        squares = np.square(errors).sum(axis=1, keepdims=True)
        # While the fit is poor, all sightings count less, and the priors keep it on its way.
        weights = OUTLIER / np.sqrt(squares + max(np.median(squares), OUTLIER**2))

        def rows(errors: Array, impacts: Array) -> Array:
            return np.hstack([(weights * errors).reshape(len(states), -1), impacts])

        now = rows(errors, impacts)
        return np.dstack([*((rows(*each) - now) / NUDGE for each in moved), now])
