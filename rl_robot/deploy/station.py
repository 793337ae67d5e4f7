"""What routines share: the rig, the live measurements, and what they have to report."""

import math
from dataclasses import dataclass, field

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.vectors import Vector
from rl_robot.deploy.ball_monitor import BallMonitor
from rl_robot.deploy.hanging import LEAST_SIGHTINGS, LENGTH_RANGE, Hanging, judge_hanging
from rl_robot.deploy.joint_monitor import JointMonitor
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, go_to
from rl_robot.tasks.rig import Rig

SAME_MARKER, SAME_LENGTH = 0.01, 0.002  # m


@dataclass
class Station:
    settings: Settings
    rig: Rig
    joints: JointMonitor
    ball: BallMonitor
    state: str = "idle"
    string_length: float = 0.0  # m, as last measured; 0 until then
    decoy: Vector | None = None  # what the sensor reported while the ball was last in the cup
    last_state: str = ""  # in which the last routine ended
    result: str = ""
    warnings: list[str] = field(default_factory=list)
    sightings: list[tuple[float, ...]] = field(default_factory=list)  # accepted: time, x, y, z

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def find_ball(self, since: float, cup: Array) -> Hanging | None:
        """What the sightings show of the ball, if the cup has stood there since that time."""
        points = self.ball.seen_since(since, self.rig.settings.sensing.noise)
        if len(points) < LEAST_SIGHTINGS or not np.isfinite(cup).all():
            return None
        hanging = judge_hanging(points - cup, self.rig.settings)
        is_decoy = self.decoy and math.dist(np.median(points, axis=0), self.decoy) < SAME_MARKER
        return hanging if hanging.is_swinging or (hanging.is_ball and not is_decoy) else None

    def note_length(self, hanging: Hanging | None) -> None:
        """The newest measurement counts, so a wrong one passes.

        A slack or tangled string hides its length, so it never shortens what is known.
        """
        if hanging is None or not hanging.is_below:
            return
        # Or noise would refuse an arm that the limiter had stopped just short of a box.
        if abs(hanging.length - self.string_length) < SAME_LENGTH + self.rig.settings.sensing.noise:
            return
        configured = self.rig.settings.rig.string_length
        is_sound = hanging.is_taut and hanging.length >= LENGTH_RANGE[0] * configured
        if is_sound or hanging.length > (self.string_length or configured):
            self.string_length = hanging.length

    def go_home(self, motion: Motion) -> Move:
        self.state = "homing"
        yield from go_to(motion, self.rig.home, self.settings.guards.homing_speed, "home")
