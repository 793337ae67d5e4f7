"""Ball-in-cup's own settings. The defaults are the reference task."""

from typing import ClassVar, Self

from pydantic import Field, NonNegativeFloat, model_validator

from rl_robot.tasks.settings import EpisodeSettings, RewardSettings, RigSettings, TaskSettings


class CupRigSettings(RigSettings):
    """Arm, cup, string and ball."""

    string_length: float = Field(default=0.40, ge=0.1, le=2)
    """From the centre of the cup's floor to the ball's centre (m)."""
    cup_radius: float = Field(default=0.035, gt=0, le=0.3)
    """Inner radius (m)."""
    cup_depth: float = Field(default=0.07, gt=0, le=0.5)
    """m."""
    cup_wall: float = Field(default=0.004, gt=0, le=0.05)
    """Thickness of wall and floor (m)."""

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
    method_defaults: ClassVar = {
        # As Kober and Peters did: from a still ball, and for their reward alone.
        "power": {"episode": {"start_angle": 0.0}, "reward": {"approach": 0.0, "catch": 0.0}},
        **{
            search: {"reward": {"approach": 0.5, "kober_peters": 2.0}}
            for search in ("es", "cma-es", "ga", "random-search")
        },
    }

    rig: CupRigSettings
    episode: CupEpisodeSettings
    reward: CupRewardSettings
