"""Small time series as SVG paths. Matplotlib would take minutes for a day's thousand."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rl_robot.core.arrays import Array

LEFT, TOP, WIDTH, HEIGHT = 84, 12, 620, 330  # of the data's box, in the template's view box
MOST_DOTS = 250  # of a series. A line keeps all its points, so that no spike is lost.
GARBLED = 1e9  # a value of a damaged bag
MOST_TICKS = 6


class Series(NamedTuple):
    times: Array  # s
    values: Array  # NaN breaks a line
    style: str  # CSS classes: a colour, and `dashed` or `dots`


class Plot(NamedTuple):
    caption: str
    paths: list[tuple[str, str]]  # the style, and SVG path data
    x_ticks: list[tuple[int, str]]  # the place, and the label
    y_ticks: list[tuple[int, str]]


def plot(caption: str, series: Sequence[Series], span: Array, least: Sequence[float]) -> Plot:
    """`span` is the first and last time. The range `least` fits, and all values but strays."""
    shown = [each._replace(values=_within(each, span)) for each in series]
    fitted = np.concatenate([least, *(v for _, v, style in shown if "stray" not in style)])
    low, high = np.nanmin(fitted), np.nanmax(fitted)

    def x(times: Array) -> Array:
        return np.asarray(LEFT + WIDTH * (times - span[0]) / (span[1] - span[0]))

    def y(values: Array) -> Array:
        return np.asarray(TOP + HEIGHT * ((high - values) / (high - low)).clip(0, 1))

    paths = [(style, _path(x(times), y(values), "dots" in style)) for times, values, style in shown]
    x_ticks, y_ticks = (
        [(round(at), f"{tick + 0:g}") for at, tick in zip(place(ticks), ticks, strict=True)]
        for place, ticks in ((x, _ticks(*span)), (y, _ticks(low, high)))
    )
    return Plot(caption, [each for each in paths if each[1]], x_ticks, y_ticks)


def _within(series: Series, span: Array) -> Array:
    times, values, _ = series
    return np.where(
        (span[0] <= times) & (times <= span[1]) & (abs(values) < GARBLED), values, np.nan
    )


def _ticks(low: float, high: float) -> Array:
    power = 10 ** math.floor(math.log10((high - low) / MOST_TICKS))
    step = next(k * power for k in (1, 2, 5, 10) if k * power * MOST_TICKS >= high - low)
    return np.asarray(step * np.arange(math.ceil(low / step), math.floor(high / step) + 1))


def _path(xs: Array, ys: Array, is_dotted: bool) -> str:
    """In whole steps from point to point, which takes the fewest bytes."""
    rows = np.flatnonzero(np.isfinite(ys))
    rows = rows[:: len(rows) // MOST_DOTS + 1] if is_dotted else rows
    is_apart = np.diff(np.cumsum(np.isnan(ys))[rows], prepend=-1) > 0
    steps = np.diff(np.c_[xs[rows], ys[rows]].round().astype(int), axis=0, prepend=0).tolist()
    if is_dotted:
        return "".join(f"m{x} {y}h0" for x, y in steps).replace(" -", "-")
    moves = zip(steps, is_apart, strict=True)
    return "".join(f"{'m' if is_new else ' '}{x} {y}" for (x, y), is_new in moves).replace(
        " -", "-"
    )
