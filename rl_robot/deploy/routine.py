"""What a supervisor is asked to run."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from rl_robot.core.vectors import Vector
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move

RECORDING = "recording"  # a state that a bag's reader looks for


@dataclass(frozen=True)
class Routine:
    name: str
    """Its bag is named after it."""
    moves: Callable[[Motion], Move] | None
    """None only listens, while someone else moves the arm."""
    needs_ball: bool = False
    is_dry: bool = False
    """Whether it ends where the arm would first move."""
    time_limit: float = math.inf
    """From the start (s)."""
    prepare: Callable[[], None] | None = None
    """Slow work, done on another thread. Nothing moves until it is over."""
    see_raw: Callable[[str, float, Vector], None] | None = None
    """Takes each sighting's frame, stamp and point as sent, in place of the tracker."""
