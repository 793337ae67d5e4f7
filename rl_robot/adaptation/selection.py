"""Which attempts a fit may use, and what to tell the user about the others."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np

from rl_robot.adaptation.attempts import LoggedAttempt
from rl_robot.adaptation.ball_fit import SingleFit, fit_alone
from rl_robot.adaptation.estimate import BEYOND_DOUBT
from rl_robot.adaptation.stoppages import STEP, trailing_time
from rl_robot.core.errors import LearningError
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.tasks.rig import Rig

SAME_SETTING = 8  # times its precision
SPREAD_MARGIN = 2  # standard errors beyond the range from which the task draws a setting
DRAWS = 1000  # that show this range
SAME_TRAILING = 0.008  # s; a speed slider at half makes an arm trail by 0.01 s more


def select_attempts(
    attempts: Sequence[LoggedAttempt], rig: Rig
) -> tuple[list[LoggedAttempt], list[SingleFit], list[str], list[str]]:
    """Those to use, the fit of each, and lines on those that are skipped and used in part."""
    usable = [each for each in attempts if each.shows_ball]
    stopped = [_stoppage(each) for each in attempts if not each.shows_ball]
    if not usable:
        word = rig.task.words.attempt
        advice = f"No {word} is left to fit. Make another attempt."
        unseen = f"No {word} was logged with the ball in sight."
        raise LearningError(f"{stopped[-1]} {advice}" if stopped else unseen)
    alike, fits, others = _like_the_newest(usable, rig)
    kept, slowed = _without_slowed_commands(alike)
    cut_short = [_stoppage(each) for each in usable if each.stopped_after is not None]
    return kept, fits, stopped + others, cut_short + slowed


def _stoppage(attempt: LoggedAttempt) -> str:
    reason = (
        f"{attempt.source}: the arm did not follow its command at "
        f"{attempt.stopped_after:.1f} s (the robot was stopped, paused or slowed)."
    )
    servos = f"{attempt.end - attempt.start:.1f} s" if attempt.command else "none"
    ball = attempt.joints.end - attempt.start
    used = f" Used {ball:.1f} s for the ball, and {servos} for the servos."
    return reason + (used if attempt.shows_ball else "")


def _without_slowed_commands(
    attempts: list[LoggedAttempt],
) -> tuple[list[LoggedAttempt], list[str]]:
    """An arm that is slowed evenly keeps up with a stream of messages, but trails it further."""
    trailing = {
        index: trailing_time(each.joints, each.command, np.arange(each.start, each.end, STEP))
        for index, each in enumerate(attempts)
        if each.command
    }
    known = [time for time in trailing.values() if np.isfinite(time)]
    usual, kept, notes = median_low(known or [np.nan]), list(attempts), []
    for index, time in trailing.items():
        if time > usual + SAME_TRAILING:
            kept[index] = replace(attempts[index], command=None)
            notes.append(
                f"{kept[index].source}: the arm trailed {1000 * (time - usual):.0f} ms more than "
                "usual, as if slowed. Used none of it for the servos."
            )
    return kept, notes


def _like_the_newest(
    attempts: Sequence[LoggedAttempt], rig: Rig
) -> tuple[list[LoggedAttempt], list[SingleFit], list[str]]:
    """A log folder may hold attempts from before the rig was changed."""
    fits, skipped = [fit_alone(each, rig) for each in attempts], dict[int, str]()
    balls = draw_conditions(rig, np.random.default_rng(0), DRAWS)["ball"]
    for column, (key, unknown) in enumerate(rig.task.fitted.items()):
        allowed = np.full(len(attempts), SAME_SETTING * unknown.precision)
        if key in rig.task.state:
            values = np.array([each.measured_settings[column] for each in attempts])
        else:
            values, errors = np.array(fits)[:, :, column].T
            width = np.ptp(balls[key]) if key in (balls.dtype.names or ()) else 0.0
            doubt = np.hypot(errors, errors[-1])
            allowed = np.max([allowed, width + SPREAD_MARGIN * doubt, BEYOND_DOUBT * doubt], axis=0)
        for index in np.flatnonzero(np.abs(values - values[-1]) > allowed).tolist():
            own, newest = (f"{values[each]:.3f} {unknown.unit}".strip() for each in (index, -1))
            name = f"{attempts[index].source}: its {key.replace('_', ' ')}"
            skipped.setdefault(index, f"{name} is {own}, the newest one's {newest}.")
    kept = [index for index in range(len(attempts)) if index not in skipped]
    lines = [skipped[index] for index in sorted(skipped)]
    return [attempts[index] for index in kept], [fits[index] for index in kept], lines
