"""Learning curves, and the statistics of seeds and episodes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from rl_robot.core.arrays import Array

CONFIDENCE = 0.95


class Curve(NamedTuple):
    """Straight between its points. All arrays are (points,), and `x` ascends."""

    x: Array
    y: Array
    low: Array | None = None  # a confidence band
    high: Array | None = None


def curve_of(
    rows: Sequence[Mapping[str, float]], x: str, y: str, start: float | None = None
) -> Curve:
    """From a run's evaluations. `start` is the score at 0, unless one was measured there."""
    points = {} if start is None else {0.0: start}
    points |= {row[x]: row[y] for row in rows if x in row and y in row}
    xs, ys = np.array(sorted(points.items()), float).reshape(-1, 2).T
    return Curve(xs, ys)


def mean_curve(curves: Sequence[Curve]) -> Curve:
    """Over seeds. A run that has ended keeps its last score."""
    grid = np.unique(np.concatenate([curve.x for curve in curves]))
    scores = np.array([np.interp(grid, curve.x, curve.y) for curve in curves])
    mean, reach = scores.mean(axis=0), half_interval(scores)
    return Curve(grid, mean) if reach is None else Curve(grid, mean, mean - reach, mean + reach)


def half_interval(samples: Array) -> Array | None:
    """Half of Student's interval for the mean along the first axis. One sample gives none."""
    count = len(samples)
    if count < 2:
        return None
    quantile = special.stdtrit(count - 1, (1 + CONFIDENCE) / 2)
    return np.asarray(quantile * samples.std(axis=0, ddof=1) / np.sqrt(count))


def rate_interval(successes: int, count: int) -> tuple[float, float]:
    """Clopper and Pearson's exact interval for a share."""
    tail, failures = (1 - CONFIDENCE) / 2, count - successes
    low = special.betaincinv(successes, failures + 1, tail) if successes else 0
    high = special.betaincinv(successes + 1, failures, 1 - tail) if failures else 1
    return float(low), float(high)


def first_reach(curve: Curve, level: float) -> float | None:
    """Where the curve first comes up to `level`, if it ever does."""
    reached = np.flatnonzero((curve.y >= level) | np.isclose(curve.y, level, rtol=1e-12, atol=0))
    if not len(reached):
        return None
    crossing = slice(max(reached[0] - 1, 0), reached[0] + 1)
    return float(np.interp(level, curve.y[crossing], curve.x[crossing]))


def chance_of_winning(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """The share of all pairs in which ours is higher. A tie counts half."""
    return float(np.sign(np.subtract.outer(ours, theirs)).mean() + 1) / 2
