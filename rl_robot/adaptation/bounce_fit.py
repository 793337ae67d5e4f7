"""The restitutions of a task of one motion, from the bounces at the end of its attempts.

Where a ball goes after an edge, or after several hidden impacts, is no smooth function of anything.
So balls of every restitution are thrown on the task's `advance`, and each is weighed by how near
to the real one it comes out (importance sampling).
"""

import math

import numpy as np

from rl_robot.adaptation.attempts import LoggedAttempt
from rl_robot.adaptation.ball_fit import BallFit
from rl_robot.adaptation.bounces import Flight, first_bounce
from rl_robot.adaptation.estimate import BEYOND_DOUBT, Estimate, is_determined
from rl_robot.adaptation.shooting import DELAY, LONGEST_STEP, OFFSET
from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, boxed, kernel
from rl_robot.recordings.tool_motion import load_tool, tool_states
from rl_robot.tasks import hooks
from rl_robot.tasks.rig import Rig

BALLS = 10_000
LIVELIEST = 0.99
PRECISION = 0.08
SIGNIFICANT = 2  # standard errors, from which a restitution is corrected
UNINFORMED = 0.15  # a bounce that leaves a wider error than this says nothing of a restitution
LEAST_BALLS = 5  # that must come out as the real one did, in effect
# Standard deviations of what no sighting shows: the tool's place (m), and the ball's spin (m/s).
PLACE_STD, SPIN_STD = 0.0015, 0.1
MODEL_ERRORS = np.c_[[0.003, 0.04]]  # of the position (m) and the velocity (m/s) after a bounce
UNEXPLAINED = 25.0  # a squared error, in variances, beyond which the ball hit something else


def bounce_keys(rig: Rig) -> list[str]:
    """The restitutions among the keys of `rig`, unless `ball_fit` follows the ball's bounces."""
    keys = dict.fromkeys(["restitution", rig.tool.lining] if rig.task.plans_once else [])
    return [key for key in keys if key in rig.layouts.numbers["rig"] and key not in rig.task.fitted]


def fit_bounces(attempts: list[LoggedAttempt], ball: BallFit, rig: Rig) -> dict[str, Estimate]:
    """By `bounce_keys`. The rig must be the fitted one."""
    if not (keys := bounce_keys(rig)):
        return {}
    measured, delay = list[Array](), ball.values[DELAY]
    for index, attempt in reversed(list(enumerate(attempts))):
        delay = ball.earlier_delays.get(index, delay)
        stamps, _, points = attempt.all_sightings
        times, points = stamps - delay, points + ball.values[OFFSET]
        tools = tool_states(rig, attempt.joints.waypoints(times))
        if flights := first_bounce(times, points, tools, ball.noise, rig):
            measured.append(_measure(keys, *flights, attempt, rig))
    columns = np.reshape(measured, (len(measured), 2, len(keys))).T
    return {
        key: _combined(key.replace("_", " "), float(rig.record[key]), *column)
        for key, column in zip(keys, columns, strict=True)
    }


def _measure(
    keys: list[str], before: Flight, after: Flight, attempt: LoggedAttempt, rig: Rig
) -> Array:
    """(2, keys): the mean and the standard deviation of each restitution, given this bounce."""
    random, balls = np.random.default_rng(0), boxed(rig.record.start).repeat(BALLS)
    drawn = random.uniform(0, LIVELIEST, (len(keys), BALLS))
    states = random.normal(before.state, before.errors, (BALLS, 2, 3))
    shifts, balls["spin"] = random.normal(0, [[[PLACE_STD]], [[SPIN_STD]]], (2, BALLS, 3))
    balls["position"], balls["velocity"] = states[:, 0] + shifts, states[:, 1]
    for key, values in zip(keys, drawn, strict=True):
        balls[key] = values
    steps = math.ceil((after.time - before.time) / LONGEST_STEP)
    times, step = np.linspace(before.time, after.time, steps + 1, retstep=True)
    _throw(rig.record, balls, tool_states(rig, attempt.joints.waypoints(times)), float(step))
    errors = np.stack([balls["position"] - shifts, balls["velocity"]], axis=1) - after.state
    squares = np.square(errors / np.hypot(after.errors, MODEL_ERRORS)).sum(axis=(1, 2))
    weights = np.exp(-squares / 2) * (squares < UNEXPLAINED)
    if weights.sum() ** 2 <= LEAST_BALLS * (weights @ weights):
        return np.full((2, len(keys)), np.inf)
    means = np.average(drawn, 1, weights)
    return np.array([means, np.sqrt(np.average((drawn - means[:, None]) ** 2, 1, weights))])


def _combined(name: str, configured: float, values: Array, errors: Array) -> Estimate:
    """The newest comes first. Those that contradict it are from before the tool was changed."""
    values, errors = values[errors < UNINFORMED], errors[errors < UNINFORMED]
    if not len(values):
        return Estimate(name, "", configured, is_determined=False)
    is_alike = np.abs(values - values[0]) < BEYOND_DOUBT * np.hypot(errors, errors[0])
    values, weights = values[is_alike], errors[is_alike] ** -2
    mean = np.average(values, weights=weights)
    # One policy's bounces are alike, and so are their errors, which therefore do not average out.
    error = np.sqrt(max(1 / weights.max(), np.average((values - mean) ** 2, weights=weights)))
    is_known = bool(is_determined(mean - configured, error, PRECISION))
    is_as_configured = is_known and abs(mean - configured) < SIGNIFICANT * error
    return Estimate(name, "", configured, configured if is_as_configured else mean, error, is_known)


@kernel
def _throw(rig: Record, balls: Array, tools: Array, step: float) -> None:
    for ball in balls:
        for row in range(1, len(tools)):
            hooks.advance(rig, ball, load_tool(tools[row - 1]), load_tool(tools[row]), step)
