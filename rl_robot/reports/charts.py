"""Charts as SVG. They hold none of the user's text: names go in the page's legend."""

import io
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from rl_robot.reports.curves import Curve
from rl_robot.reports.tables import label_of
from rl_robot.reports.task_report import Sweep

# Okabe and Ito's, which people with colour blindness can tell apart.
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
GREY = "#777777"
STYLE: dict[Any, Any] = {
    "figure.figsize": (4.2, 3.1),
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "svg.hashsalt": "rl_robot",  # so that the same figures give the same file
}
WIDEST_LINEAR_RATIO = 20  # of the longest curve to the shortest
MOST_MARKERS = 16
AGAINST = {"steps": "steps", "cpu_seconds": "CPU time", "seconds": "wall time"}


class Pen(NamedTuple):
    colour: str
    dashes: str  # a name that Matplotlib and CSS share


@dataclass
class Picture:
    caption: str
    content: bytes = b""
    media_type: str = "image/svg+xml"


def pens(names: Iterable[str]) -> dict[str, Pen]:
    kinds = itertools.cycle(itertools.product(("solid", "dashed", "dotted"), COLOURS))
    return {name: Pen(colour, dashes) for name, (dashes, colour) in zip(names, kinds, strict=False)}


def learning_chart(curves: Sequence[tuple[Curve, Pen]], x: str, y: str) -> Picture:
    """`x` and `y` are keys of a run's curve."""
    picture = Picture(f"{label_of(y)} against {AGAINST[x]}")
    with drawing_axes(picture, label_of(x), label_of(y)) as axes:
        for curve, pen in curves:
            _draw(axes, curve, pen)
        ends = [curve.x[-1] for curve, _ in curves if curve.x[-1] > 0]
        if ends and max(ends) > WIDEST_LINEAR_RATIO * min(ends):
            axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(min(ends))))
        axes.set_xlim(0, 1.04 * max(ends, default=5))
        if x == "steps":
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if y.endswith("_rate"):
            _show_rates(axes)
        else:  # the band of a few seeds may be far wider than all that happens
            scores = np.concatenate([curve.y for curve, _ in curves])
            margin = 0.2 * np.ptp(scores) or 1
            axes.set_ylim(scores.min() - margin, scores.max() + margin)
    return picture


def sweep_chart(curve: Curve, sweep: Sweep, y: str, pen: Pen) -> Picture:
    picture = Picture(f"{label_of(y)} against {sweep.name}")
    with drawing_axes(picture, sweep.label, label_of(y)) as axes:
        axes.axvspan(*np.multiply(sweep.scale, sweep.trained), color=GREY, alpha=0.25, linewidth=2)
        _draw(axes, curve._replace(x=sweep.scale * curve.x), pen)
        _show_rates(axes)
    return picture


def joint_chart(use: Mapping[str, Sequence[float]]) -> Picture:
    """`use` holds, for each kind of limit, the share that each joint takes of it."""
    picture = Picture("The most that each joint was asked for, as a share of the maker's limit")
    with drawing_axes(picture, "Joint, from the base", "Share of the limit") as axes:
        width = 0.8 / len(use)
        for index, (kind, shares) in enumerate(use.items()):
            joints = np.arange(1, len(shares) + 1)
            places = joints + (index + 0.5) * width - 0.4
            axes.bar(places, shares, width, color=COLOURS[index], label=kind)
        axes.axhline(1, color=GREY)
        axes.set_xticks(joints)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return picture


@contextmanager
def drawing_axes(picture: Picture, x_label: str, y_label: str) -> Iterator[Axes]:
    with matplotlib.rc_context(STYLE):
        figure, content = Figure(), io.BytesIO()
        yield figure.add_subplot(xlabel=x_label, ylabel=y_label)
        figure.savefig(content, format="svg", metadata={"Date": None})
    picture.content = content.getvalue()


def _draw(axes: Axes, curve: Curve, pen: Pen) -> None:
    if curve.low is not None and curve.high is not None:
        axes.fill_between(curve.x, curve.low, curve.high, color=pen.colour, alpha=0.15, linewidth=0)
    marked = None if len(curve.x) <= MOST_MARKERS else [-1]
    style: dict[str, Any] = {"color": pen.colour, "linestyle": pen.dashes, "markevery": marked}
    axes.plot(curve.x, curve.y, marker="o", markersize=4, clip_on=False, **style)


def _show_rates(axes: Axes) -> None:
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
