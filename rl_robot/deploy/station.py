"""What routines share: the rig, the live measurements, and what they have to report."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.vectors import Vector
from rl_robot.deploy.ball_monitor import HISTORY, BallMonitor
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.joint_monitor import JointMonitor
from rl_robot.deploy.motion import Motion, procedure_of
from rl_robot.deploy.moves import Move, go_to
from rl_robot.deploy.reasons import DELAY_WARNING, Reason
from rl_robot.deploy.trace import Trace
from rl_robot.tasks.rig import Rig

LEAST_SIGHTINGS = 5  # that say anything of where the ball is
AT_HOME = 0.01  # rad


@dataclass
class Station:
    settings: Settings
    rig: Rig
    joints: JointMonitor
    ball: BallMonitor
    state: str = "idle"
    last_state: str = ""  # in which the last routine ended
    result: str = ""
    reasons: list[Reason] = field(default_factory=list)  # for a result that is a failure
    warnings: list[str] = field(default_factory=list)
    sightings: deque[Vector] = field(default_factory=lambda: deque(maxlen=HISTORY))  # accepted

    def __post_init__(self) -> None:
        self.trace = Trace(self.joints)
        self.procedure = procedure_of(self.rig)(self)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def warn_of_delay(self) -> None:
        if self.ball.delay > self.rig.settings.sensing.delay[1] + DELAY_WARNING:
            self.warn(f"Sightings arrive {1000 * self.ball.delay:.0f} ms late.")

    def check_ball(self, motion: Motion) -> None:
        silence = motion.time - motion.tracker.heard_at
        if silence > self.settings.guards.ball_timeout:
            raise Fault(f"The ball is lost: no good sighting for {silence:.2f} s.")

    def check_sensor(self) -> None:
        """The tracker takes a frozen pose for a ball that is held still."""
        repeated = self.ball.heard_at - self.ball.moved_at
        if self.rig.settings.sensing.noise and repeated > self.settings.guards.ball_timeout:
            raise Fault(f"The ball sensor is frozen: it repeated one pose for {repeated:.2f} s.")

    def plans_homing(self, motion: Motion) -> bool:
        """For a dry run: whether the arm is away from home, by a path that is then checked."""
        if is_away := np.abs(motion.end_state()[0] - self.rig.home).max() > AT_HOME:
            next(self.go_home(motion), None)
            self.result = "dry run: the path is free, and it would go home"
        return bool(is_away)

    def go_home(self, motion: Motion) -> Move:
        self.state = "homing"
        yield from go_to(motion, self.rig.home, self.settings.guards.homing_speed, "home")
