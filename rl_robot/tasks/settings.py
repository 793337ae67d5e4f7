"""The settings that define an arm task. A policy file holds them all. Units are SI."""

from typing import Any, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    field_validator,
    model_validator,
)

from rl_robot.core.errors import InputError
from rl_robot.core.plugins import load_plugin, plugin_names
from rl_robot.core.section import DelayRange, Section
from rl_robot.robots.settings import ArmSettings, ControlSettings, KeepOutSettings


class RigSettings(KeepOutSettings):
    """Arm, cup, string and ball."""

    arm: ArmSettings = Field(default_factory=lambda: ArmSettings.model_validate("panda"))
    """The name of a ready arm, or the keys below."""
    string_length: float = Field(default=0.40, ge=0.1, le=2)
    """From the centre of the cup's floor to the ball's centre (m)."""
    ball_mass: float = Field(default=0.024, ge=0.001, le=1)
    """kg."""
    ball_drag: float = Field(default=0.0, ge=0, le=1)
    """The air's deceleration of the ball, over its speed squared (1/m)."""
    ball_radius: float = Field(default=0.02, ge=0.005, le=0.2)
    """m."""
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


class SensingSettings(Section):
    """The ball sensor."""

    rate: float = Field(default=120, ge=30, le=240)
    """Sightings a second."""
    noise: float = Field(default=0.0005, ge=0, le=0.01)
    """Standard deviation on each axis (m)."""
    dropout: float = Field(default=0.03, ge=0, lt=1)
    """Share of sightings that are lost."""
    delay: DelayRange = (0.005, 0.025)
    """Range of the time from a sighting to its arrival (s)."""


class EpisodeSettings(Section):
    """An episode's length, and what is drawn anew for each."""

    duration: float = Field(default=4.0, ge=1, le=20)
    """s."""
    hold_time: float = Field(default=0.5, gt=0, le=5)
    """How long the ball must stay in the cup (s)."""
    start_angle: float = Field(default=0.1, ge=0, le=0.5)
    """Largest angle of the string about each horizontal axis (rad)."""
    string_spread: float = Field(default=0.01, ge=0, le=0.09)
    """Largest change of the string's length (m)."""
    mass_spread: float = Field(default=0.2, ge=0, lt=1)
    """Largest change of the ball's mass, as a share."""
    command_delay: DelayRange = (0.0, 0.01)
    """Range of the time by which commands act late (s)."""

    @model_validator(mode="after")
    def _check_time(self) -> Self:
        if self.hold_time + 0.5 > self.duration:
            raise ValueError("make duration at least 0.5 s longer than hold_time")
        return self


class RewardSettings(Section):
    """The weight of each reward term. Zero leaves a term out."""

    kober_peters: NonNegativeFloat = 1.0
    """For passing the rim's height, going down, near the cup."""
    approach: NonNegativeFloat = 2.0
    """For the best swing energy and aim that an episode reaches."""
    catch: NonNegativeFloat = 1.0
    """For a catch."""
    effort: NonNegativeFloat = 0.001
    """Charged on the mean square of each action."""
    shaping: NonNegativeFloat = 1.0
    """Potential-based shaping, for swing energy and aim."""
    extra: dict[str, NonNegativeFloat] = Field(default={})
    """Terms from [other packages](extending.md), as in `reward.extra.NAME=0.1`."""
    discount: float = Field(default=0.995, gt=0, le=1)
    """Per step. Shaping and the learners share it, so that shaping changes no optimum."""

    @field_validator("extra", mode="before")
    @classmethod
    def _refuse_yes_as_weight(cls, weights: Any) -> Any:
        if isinstance(weights, dict) and any(isinstance(each, bool) for each in weights.values()):
            raise ValueError("give each term a weight, not a yes-or-no value")
        return weights

    def extra_terms(self) -> list[tuple[float, Any]]:
        """The weight and factory of each that counts. Raises InputError if one is not installed.

        Validation does not look for them, since a policy must load where its reward is missing.
        """
        found = {name: load_plugin("rewards", name) for name in self.extra if self.extra[name]}
        for name, factory in found.items():
            if not callable(factory):
                raise InputError(
                    f"reward.extra.{name}: no installed package adds this reward term "
                    f"(installed: {', '.join(plugin_names('rewards')) or 'none'}). "
                    f"Install its package, or set reward.extra.{name}=0."
                )
        return [(self.extra[name], factory) for name, factory in found.items()]


class TaskSettings(Section):
    """Ball-in-cup. The defaults are the reference task."""

    rig: RigSettings = Field(default_factory=RigSettings)
    control: ControlSettings = ControlSettings()
    sensing: SensingSettings = SensingSettings()
    episode: EpisodeSettings = EpisodeSettings()
    reward: RewardSettings = RewardSettings()

    def with_arm(self, arm: ArmSettings) -> Self:
        return self.model_copy(update={"rig": self.rig.model_copy(update={"arm": arm})})

    @property
    def episode_steps(self) -> int:
        return int(self.episode.duration * self.control.rate + 1e-9)
