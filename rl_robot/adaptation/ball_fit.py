"""The task's `fitted` settings, the sensor's errors and the tool's mount, from the sightings."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from rl_robot.adaptation.attempts import LoggedAttempt
from rl_robot.adaptation.estimate import BEYOND_DOUBT, Estimate, covariance, is_determined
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
SIGNIFICANT = 3  # standard errors, from which the sensor or the mount is corrected
SAME_DELAY = 0.002  # s by which the stamps of two attempts may differ in their error
DELAYS_TRIED = np.linspace(-0.25, 0.25, 21)  # s; far from the truth, a fit may lose its way


class BallFit(NamedTuple):
    values: Array  # as `Windows` orders them; as configured where they are not written
    estimates: list[Estimate]  # likewise. The sensor's and the mount's add to their settings.
    noise: float  # m on each axis of a sighting
    error: float  # m; the median that the fit leaves
    earlier_delays: dict[int, float]  # the sensor's, by the last attempt before each change


class SingleFit(NamedTuple):
    """Of one attempt, with the mount held."""

    values: Array  # as `Windows` orders them
    errors: Array


def fit_alone(attempt: LoggedAttempt, rig: Rig) -> SingleFit:
    values, spread = Problem(Windows([attempt], rig), rig).solve_from_any_delay(attempt)
    return SingleFit(values, np.sqrt(np.diag(spread)))


def fit_ball(attempts: list[LoggedAttempt], alone: list[SingleFit], rig: Rig) -> BallFit:
    """The attempts must be in order. A sensor's stamps may have another error after a restart."""
    groups, delays = _group_by_delay(alone)
    problem = Problem(windows := Windows(attempts, rig), rig, groups.tolist())
    configured, own = problem.configured, slice(groups.max(), None)
    values, spread = problem.solve(
        problem.first_guess(attempts[-1], delays), np.ones(len(configured), bool)
    )
    shown, errors, is_known, is_free = _choose_values(problem, values, spread)
    # What is written must explain the sightings together with what stays as configured.
    values = problem.solve(np.where(is_free, shown, configured), is_free)[0]
    least = [each.least for each in problem.unknowns.values()]
    shown = np.maximum(np.where(is_known, values, shown)[own], least)
    errors = errors[own]
    errors[:DELAY] = np.maximum(errors[:DELAY], _error_from_scatter(alone))
    rows = zip(problem.unknowns.items(), configured[own], shown, errors, is_known[own], strict=True)
    return BallFit(
        np.maximum(values[own], least),
        [Estimate(name, unknown.unit, *figures) for (name, unknown), *figures in rows],
        windows.noise,
        windows.unit * float(np.median(problem.distances)),
        {int(np.flatnonzero(groups == n + 1)[-1]): values[n] for n in range(groups.max())},
    )


def _choose_values(problem: "Problem", values: Array, spread: Array) -> tuple[Array, ...]:
    """Backward elimination: the values, their errors, which are determined, and which stay free.

    Values trade off, so the least significant is held as configured, and the others take it up
    before they are judged. The mount goes first, then the sensor, then the task's settings.
    """
    change, indices = values - problem.configured, np.arange(len(values))
    shown, errors = values.copy(), np.zeros(len(values))
    is_free, is_known = np.ones((2, len(values)), bool)
    settings = indices[-len(problem.unknowns) : DELAY]
    sensor, mount = indices[DELAY : MOUNT.start], indices[MOUNT]
    for stage, needed in (mount, SIGNIFICANT), (sensor, SIGNIFICANT), (settings, 0):
        while True:
            given_held = np.sqrt(np.where(is_free, np.diag(spread), np.inf))
            if stage is mount:  # holding more would make the others look surer than they are
                errors[is_free] = given_held[is_free]
            # But a measured setting need only suit what the sensor will show.
            doubts = np.where(problem.is_measured, given_held, errors)
            shown[is_free] = (problem.configured + change)[is_free]
            is_known[is_free] = is_determined(change, doubts, problem.precisions)[is_free]
            scores = np.abs(change) / given_held
            weak = stage[(is_free & (~is_known | (scores < needed)))[stage]]
            if not len(weak):
                break
            held = weak[scores[weak].argmin()]
            gain, is_free[held] = spread[held] / spread[held, held], False
            change, spread = change - gain * change[held], spread - np.outer(gain, spread[held])
    return shown, errors, is_known, is_free


def _error_from_scatter(alone: list[SingleFit]) -> Array:
    """Of the weighted mean of the task's settings, by how the attempts disagree."""
    values = np.array([each.values[:DELAY] for each in alone])
    weights = np.array([each.errors[:DELAY] for each in alone]) ** -2
    weights /= weights.sum(axis=0)
    squares = weights * (values - (weights * values).sum(axis=0)) ** 2
    return np.asarray(np.sqrt(squares.sum(axis=0) / max(len(alone) - 1, 1)))


def _group_by_delay(alone: list[SingleFit]) -> tuple[Array, list[float]]:
    """Each attempt's group, counted back from the newest as 0, and each group's delay."""
    groups, delays, weight = [], list[float](), 0.0
    for values, errors in reversed(alone):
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
        is_state = np.array([key in rig.task.state for key in rig.task.fitted], bool)
        self.is_measured = np.pad(is_state, (self._earlier, -DELAY))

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
            values, spread = self.solve(guess, np.arange(-len(guess), 0) < MOUNT.start, iterations)
            return np.expm1(np.log1p(self.distances).mean()), values, spread

        best = fit(0.0)
        if best[0] > GOOD_FIT:
            delay = min(DELAYS_TRIED, key=lambda each: fit(each, SCAN_ITERATIONS)[0])
            best = min(best, fit(delay), key=itemgetter(0))
        return best[1:]

    def solve(
        self, start: Array, is_free: Array, iterations: int = ITERATIONS
    ) -> tuple[Array, Array]:
        """The best values and their covariance, by Gauss-Newton with Cauchy's weights.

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
        spread, repeats = np.zeros((len(values),) * 2), len(left) / self._windows.measurements
        spread[np.ix_(is_free, is_free)] = covariance(jacobian, residuals, len(priors), repeats)
        return values, spread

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
