"""Paddle juggling's own settings. The defaults are the reference task."""

from typing import Self

from pydantic import Field, NonNegativeFloat, model_validator

from rl_robot.tasks.settings import EpisodeSettings, RewardSettings, RigSettings, TaskSettings


class PaddleRigSettings(RigSettings):
    """Arm, paddle and a table-tennis ball."""

    ball_mass: float = Field(default=0.0027, ge=0.001, le=1)
    """kg."""
    ball_inertia: float = Field(default=2 / 3, ge=0.1, le=1)
    """It is hollow."""
    paddle_radius: float = Field(default=0.08, ge=0.02, le=0.3)
    """m."""
    restitution: float = Field(default=0.84, ge=0.3, le=0.99)
    """Of the ball on the paddle."""


class PaddleEpisodeSettings(EpisodeSettings):
    duration: float = Field(default=10.0, ge=1, le=3600)
    """From the drop (s)."""
    restitution_spread: float = Field(default=0.04, ge=0, le=0.2)
    """Largest change of the restitution."""
    lowest_peak: float = Field(default=0.15, gt=0, le=2)
    """Of every flight after the third bounce, above the paddle at home (m)."""
    highest_peak: float = Field(default=0.5, gt=0, le=2)
    """Likewise."""

    @model_validator(mode="after")
    def _check_peaks(self) -> Self:
        if self.lowest_peak >= self.highest_peak:
            raise ValueError("make lowest_peak smaller than highest_peak")
        return self


class PaddleRewardSettings(RewardSettings):
    juggling: NonNegativeFloat = 1.0
    """A second, for a ball that flies at a good height and comes down on the paddle."""


class PaddleJuggleSettings(TaskSettings):
    rig: PaddleRigSettings
    episode: PaddleEpisodeSettings
    reward: PaddleRewardSettings
