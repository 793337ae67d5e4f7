"""Whether the ball has gone into the cup, which hides it. Live and recorded swings share this."""

import math

from rl_robot.core.task_settings import RigSettings
from rl_robot.deploy.motion import Motion
from rl_robot.tasks.tracker import SILENT_SIGHTINGS

NEAR_CUP = 0.13  # m beyond the cup's depth
AT_RIM = 2.0  # cup radii from the rim's centre


def near_cup(parts: RigSettings) -> float:
    """How far from the cup's floor a ball may vanish, and have gone in (m)."""
    return min(parts.cup_depth + NEAR_CUP, 0.6 * parts.string_length)


def was_at_rim(motion: Motion) -> bool:
    parts = motion.rig.task.rig
    return math.dist(motion.last_offset, (0, 0, parts.cup_depth)) < AT_RIM * parts.cup_radius


def has_gone_in(motion: Motion) -> bool:
    """A ball that vanished far above the cup is lost, wherever it was heading.

    One that vanished at the rim is in, even if the tracker did not foresee its bounce.
    """
    tracker, task = motion.tracker, motion.rig.task
    is_hidden = motion.time - tracker.heard_at > 2 * SILENT_SIGHTINGS / task.sensing.rate
    is_foreseen = tracker.is_caught and motion.tracked_height < near_cup(task.rig)
    return bool(is_foreseen or (is_hidden and was_at_rim(motion)))
