"""Why a swing missed."""

import numpy as np

from rl_robot.deploy import reasons
from rl_robot.deploy.reasons import Course, Reason
from rl_robot.tasks.ball_in_cup.hanging import cup_settings
from rl_robot.tasks.rig import Rig

TURNED = 0.01  # m below its highest sighting, by which the ball was seen to have peaked


def explain_miss(course: Course, rig: Rig) -> list[Reason]:
    """What the ball did, unless it was lost first, and then what may have led to that."""
    reason, time = _fate(course, rig) if len(course.stamps) else (None, course.end)
    return [*filter(None, [reason]), *reasons.influences(course.until(time), rig)]


def _fate(course: Course, rig: Rig) -> tuple[Reason | None, float]:
    """With the time at which it was sealed."""
    parts, offsets = cup_settings(rig).rig, course.offsets(rig)
    asides, heights = np.hypot(*offsets[:, :2].T), offsets[:, 2]
    # A ball that is pumped up passes the rim's height too, but far out, on a taut string.
    is_over_cup = (heights > parts.ball_radius) & (asides < parts.string_length / 2)
    if not is_over_cup.any():
        top = heights.argmax()
        if heights[top:].min() > heights[top] - TURNED and course.stamps[-1] < course.end - 0.1:
            return None, course.end
        text = (
            f"The ball swung too low: it peaked {reasons.above_or_below(heights[top])} the rim, "
            f"{1000 * asides[top]:.0f} mm to the side of the cup."
        )
        return Reason("too low", text), course.stamps[top]
    flown_at, entry = course.stamps[is_over_cup][0], reasons.entry_time(course, rig)
    passes = [each for each in reasons.arrivals(course, rig) if each.time > flown_at]
    if not passes:
        return None, course.end
    if entry < course.stamps[-1]:
        return reasons.bounced_out(passes, rig), passes[0].time
    if entry == course.stamps[-1]:
        text = f"The ball went in after {entry - course.start:.2f} s, but was not seen to stay."
        return Reason("not held", text), passes[0].time
    cause, text = reasons.came_down(passes[0], course, rig, "rim")
    if passes[0].distance < parts.cup_radius - parts.ball_radius:
        text += " From there it should have gone in, so ball_sensor may need calibrating."
    return Reason(cause, text), passes[0].time
