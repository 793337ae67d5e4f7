"""Which swings a fit may use, and what to tell the user about the others."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np

from rl_robot.adaptation.stoppages import STEP, trailing_time
from rl_robot.adaptation.swings import LoggedSwing
from rl_robot.core.errors import LearningError
from rl_robot.tasks.rig import Rig

SAME_STRING = 0.008  # m
SAME_TRAILING = 0.008  # s; a speed slider at half makes an arm trail by 0.01 s more


def select_swings(
    swings: Sequence[LoggedSwing], rig: Rig
) -> tuple[list[LoggedSwing], list[str], list[str]]:
    """Those to use, a line on each that is skipped, and a line on each that is used in part."""
    usable, stopped, cut_short = _usable(swings)
    if not usable:
        advice = "No swing is left to fit. Make another attempt."
        raise LearningError(
            f"{stopped[-1]} {advice}" if stopped else "No swing was logged with the ball in sight."
        )
    alike, others = _like_the_newest(usable, rig)
    kept, slowed = _without_slowed_commands(alike)
    return kept, stopped + others, cut_short + slowed


def _usable(swings: Sequence[LoggedSwing]) -> tuple[list[LoggedSwing], list[str], list[str]]:
    """The swings of which something is left, a line on each other, and one on each cut short."""
    skipped, notes = [], []
    for swing in swings:
        if swing.stopped_after is not None:
            reason = (
                f"{swing.source}: the arm did not follow its command at "
                f"{swing.stopped_after:.1f} s (the robot was stopped, paused or slowed)."
            )
            if not swing.shows_ball:
                skipped.append(reason)
            else:
                servos = f"{swing.end - swing.start:.1f} s" if swing.command else "none"
                ball = swing.joints.end - swing.start
                notes.append(
                    f"{reason} Used {ball:.1f} s for the ball, and {servos} for the servos."
                )
    return [swing for swing in swings if swing.shows_ball], skipped, notes


def _without_slowed_commands(swings: list[LoggedSwing]) -> tuple[list[LoggedSwing], list[str]]:
    """An arm that is slowed evenly keeps up with a stream of messages, but trails it further."""
    trailing = {
        index: trailing_time(each.joints, each.command, np.arange(each.start, each.end, STEP))
        for index, each in enumerate(swings)
        if each.command
    }
    known = [time for time in trailing.values() if np.isfinite(time)]
    usual, kept, notes = median_low(known or [np.nan]), list(swings), []
    for index, time in trailing.items():
        if time > usual + SAME_TRAILING:
            kept[index] = replace(swings[index], command=None)
            notes.append(
                f"{swings[index].source}: the arm trailed {1000 * (time - usual):.0f} ms more than "
                "usual, as if slowed. Used none of it for the servos."
            )
    return kept, notes


def _like_the_newest(
    swings: Sequence[LoggedSwing], rig: Rig
) -> tuple[list[LoggedSwing], list[str]]:
    """A log folder may hold attempts from before the string was changed."""
    lengths, kept, skipped = [swing.hanging_length(rig) for swing in swings], [], []
    for swing, length in zip(swings, lengths, strict=True):
        if abs(length - lengths[-1]) < SAME_STRING:
            kept.append(swing)
        else:
            skipped.append(
                f"{swing.source}: it hangs at {length:.3f} m, the newest at {lengths[-1]:.3f} m."
            )
    return kept, skipped
