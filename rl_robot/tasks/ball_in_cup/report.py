"""Ball-in-cup's part of a report: other strings, what was left out, and the ball at the rim."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.reports.task_report import Simplification, Sweep, TaskReport, exactly
from rl_robot.tasks.ball_in_cup.judge import UP
from rl_robot.tasks.ball_in_cup.settings import BallInCupSettings
from rl_robot.tasks.physics import crossing_point

if TYPE_CHECKING:
    from rl_robot.reports.charts import Picture

CONTACT_KEYS = (
    "rig.restitution",
    "rig.floor_restitution",
    "rig.friction",
    "episode.restitution_spread",
)


class CupReport(TaskReport):
    settings: BallInCupSettings
    rate_name, verb = "catch_rate", "caught"

    def sweeps(self) -> list[Sweep]:
        length, spread = self.settings.rig.string_length, self.settings.episode.string_spread
        lengths = tuple(round(length * share, 4) for share in (0.8, 0.9, 1.1, 1.2))
        trained = length - spread, length + spread
        changes = partial(exactly, "rig.string_length", "episode.string_spread")
        own = Sweep("rig.string_length", "String length (cm)", 100, trained, lengths, changes)
        return [own, *super().sweeps()]

    def simplifications(self) -> list[Simplification]:
        rig, found = self.settings.rig, []
        if not self.settings.episode.start_angle:
            found.append(Simplification("a still ball", _defaults("episode.start_angle")))
        if not (rig.restitution or rig.floor_restitution):
            found.append(Simplification("no bounce", _defaults(*CONTACT_KEYS)))
        found += super().simplifications()
        if not rig.string_wraps:
            what = "a string that does not wrap round the cup"
            found.append(Simplification(what, _defaults("rig.string_wraps")))
        return found

    def measure(self, balls: Array, tools: Array, normals: Array) -> Sequence[float]:
        return list(rim_crossing(balls - tools - self.settings.rig.cup_depth * normals))

    def panels(self, figures: Array, is_success: Array) -> list["Picture | str"]:
        from matplotlib.patches import Circle  # not at the top, since `train` loads this class

        from rl_robot.reports.charts import COLOURS, GREY, Picture, drawing_axes

        rig, has_crossed = self.settings.rig, np.isfinite(figures[:, 0])
        picture = Picture(
            "Where the ball came down through the rim's height. The circle is the rim. "
            "Within the dashed one, the ball does not touch it."
        )
        with drawing_axes(picture, "x (mm)", "y (mm)") as axes:
            for inset, dashes in (0, "solid"), (rig.ball_radius, "dashed"):
                radius = 1e3 * (rig.cup_radius - inset)
                axes.add_patch(Circle((0, 0), radius, fill=False, color=GREY, linestyle=dashes))
            axes.plot(*1e3 * figures[is_success].T, ".", color=COLOURS[0], label="caught")
            axes.plot(*1e3 * figures[~is_success].T, "x", color=COLOURS[1], label="missed")
            reach = 1.15e3 * np.abs(figures[has_crossed]).max(initial=rig.cup_radius)
            axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handletextpad=0)
        note = f"In {(~has_crossed).sum()} episodes the ball never passed the rim."
        return [picture] if has_crossed.all() else [picture, note]


def _defaults(*keys: str) -> dict[str, Any]:
    reference = BallInCupSettings.model_validate({})
    return {key: attrgetter(key)(reference) for key in keys}


def rim_crossing(path: Array) -> Array:
    """The x and y nearest 0 at which a (steps, 3) path comes down through z = 0. NaN if none."""
    moves = (crossing_point(*move, UP, 0.0) for move in pairwise(path.tolist()))
    points = [np.array(point[:2]) for has_crossed, point in moves if has_crossed]
    return np.asarray(min(points, key=lambda point: point @ point, default=np.full(2, np.nan)))
