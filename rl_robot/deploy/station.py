"""What routines share: the rig, the live measurements, and what they have to report."""

from dataclasses import dataclass, field

from rl_robot.core.settings import Settings
from rl_robot.deploy.ball_monitor import BallMonitor
from rl_robot.deploy.joint_monitor import JointMonitor
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, go_to
from rl_robot.robots.rig import Rig


@dataclass
class Station:
    settings: Settings
    rig: Rig
    joints: JointMonitor
    ball: BallMonitor
    state: str = "idle"
    caught_sighting: float | None = None  # `ball.moved_at` at the last catch
    last_state: str = ""  # in which the last routine ended
    result: str = ""
    warnings: list[str] = field(default_factory=list)
    sightings: list[tuple[float, ...]] = field(default_factory=list)  # accepted: time, x, y, z

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def go_home(self, motion: Motion) -> Move:
        self.state = "homing"
        yield from go_to(motion, self.rig.home, self.settings.guards.homing_speed, "home")
