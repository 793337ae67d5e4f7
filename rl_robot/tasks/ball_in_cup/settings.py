"""Ball-in-cup's own settings. The defaults are the reference task."""

from typing import Any, ClassVar, Self

from pydantic import Field, NonNegativeFloat, model_validator

from rl_robot.robots.settings import ALWAYS_STORED
from rl_robot.tasks.settings import EpisodeSettings, RewardSettings, RigSettings, TaskSettings

# Settings that 0.2.0 and earlier stored had this physics.
FORMER_RIG = {
    "string_wraps": False,
    "restitution": 0.0,
    "floor_restitution": 0.0,
    "friction": 0.25,
    "ball_drag": 0.0,
}


class CupRigSettings(RigSettings):
    """Arm, cup, string and ball."""

    string_length: float = Field(default=0.40, ge=0.1, le=2)
    """From the knot under the centre of the cup's floor to the ball's centre (m)."""
    string_wraps: bool = True
    """Whether it passes round the cup. If not, it runs straight from the floor's centre."""
    cup_radius: float = Field(default=0.035, gt=0, le=0.3)
    """Inner radius (m)."""
    cup_depth: float = Field(default=0.07, gt=0, le=0.5)
    """m."""
    cup_wall: float = Field(default=0.004, gt=0, le=0.05)
    """Thickness of wall and floor (m)."""
    restitution: float = Field(default=0.55, ge=0, le=0.99)
    """Of the ball on the cup's rim and wall."""
    floor_restitution: float = Field(default=0.25, ge=0, le=0.99)
    """On its floor, which is lined with foam."""

    @model_validator(mode="before")
    @classmethod
    def _keep_stored_physics(cls, values: Any) -> Any:
        """They list every key of their version, even those of the arm that have no value."""
        arm = values.get("arm") if isinstance(values, dict) else None
        is_stored = isinstance(arm, dict) and arm.keys() >= ALWAYS_STORED and "cup_wall" in values
        return FORMER_RIG | values if is_stored and "string_wraps" not in values else values

    @property
    def hanging_depth(self) -> float:
        """Of the ball's centre at rest, below the cup's floor (m)."""
        return self.string_length + self.string_wraps * self.cup_wall

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        if self.ball_radius >= min(self.cup_radius, self.cup_depth):
            raise ValueError("make ball_radius smaller than cup_radius and cup_depth")
        if self.string_length <= self.cup_depth + 2 * self.ball_radius:
            raise ValueError("make string_length longer than cup_depth plus the ball's diameter")
        return self


class CupEpisodeSettings(EpisodeSettings):
    hold_time: float = Field(default=0.5, gt=0, le=5)
    """How long the ball must stay in the cup (s)."""
    start_angle: float = Field(default=0.1, ge=0, le=0.5)
    """Largest angle of the string about each horizontal axis (rad)."""
    string_spread: float = Field(default=0.01, ge=0, le=0.09)
    """Largest change of the string's length (m)."""
    mass_spread: float = Field(default=0.2, ge=0, lt=1)
    """Largest change of the ball's mass, as a share."""
    restitution_spread: float = Field(default=0.03, ge=0, le=0.2)
    """Largest change of each restitution. One of zero stays zero."""

    @model_validator(mode="after")
    def _check_time(self) -> Self:
        if self.hold_time + 0.5 > self.duration:
            raise ValueError("make duration at least 0.5 s longer than hold_time")
        return self


class CupRewardSettings(RewardSettings):
    kober_peters: NonNegativeFloat = 1.0
    """For passing the rim's height, going down, near the cup."""
    approach: NonNegativeFloat = 2.0
    """For the best swing energy and aim that an episode reaches."""
    catch: NonNegativeFloat = 1.0
    """For a catch."""


class BallInCupSettings(TaskSettings):
    former_rig: ClassVar = FORMER_RIG
    method_defaults: ClassVar = {
        "power": {"reward": {"approach": 0.0, "catch": 0.0}},  # Kober and Peters's reward alone
        **{
            search: {"reward": {"approach": 0.5, "kober_peters": 2.0}}
            for search in ("es", "cma-es", "ga", "random-search")
        },
    }

    rig: CupRigSettings
    episode: CupEpisodeSettings
    reward: CupRewardSettings
