"""The settings that define an arm task. A policy file holds them all. Units are SI."""

import math
from typing import Any, ClassVar, Self

from pydantic import Field, NonNegativeFloat, SerializeAsAny, field_validator, model_validator

from rl_robot.core.errors import InputError
from rl_robot.core.plugins import load_plugin, plugin_names
from rl_robot.core.section import DelayRange, Section
from rl_robot.robots.settings import ArmSettings, ControlSettings, KeepOutSettings
from rl_robot.tasks.registry import DEFAULT_TASK, task_schema

AIR_DENSITY, DRAG_COEFFICIENT = 1.204, 0.47  # kg/m³ at 20 °C, and of a sphere
SECTIONS = "rig", "control", "sensing", "episode", "reward"


class RigSettings(KeepOutSettings):
    """Arm, tool and ball."""

    arm: ArmSettings = Field(default_factory=lambda: ArmSettings.model_validate("panda"))
    """The name of a ready arm, or the keys below."""
    ball_mass: float = Field(default=0.024, ge=0.001, le=1)
    """kg."""
    ball_drag: float | None = Field(default=None, ge=0, le=1)
    """The air's deceleration over the squared speed (1/m). Default: by the ball's size and mass."""
    ball_inertia: float = Field(default=0.4, ge=0.1, le=1)
    """Over its mass times its squared radius: 0.4 if it is solid, and 0.667 if hollow."""
    friction: float = Field(default=0.35, ge=0, le=2)
    """Between ball and tool."""
    ball_radius: float = Field(default=0.02, ge=0.005, le=0.2)
    """m."""

    @property
    def drag(self) -> float:
        if self.ball_drag is not None:
            return self.ball_drag
        return AIR_DENSITY * DRAG_COEFFICIENT * math.pi * self.ball_radius**2 / (2 * self.ball_mass)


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
    """From the ball's release, if it waits for one (s)."""
    command_delay: DelayRange = (0.0, 0.01)
    """Range of the time by which commands act late (s)."""


class RewardSettings(Section):
    """The weight of each reward term. Zero leaves a term out."""

    effort: NonNegativeFloat = 0.001
    """Charged on the mean square of each action."""
    shaping: NonNegativeFloat = 1.0
    """Potential-based shaping."""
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
    """A task's `schema` is a subclass, whose sections add keys and change defaults."""

    method_defaults: ClassVar[dict[str, Any]] = {}  # by a method's name, then as in a config file
    former_rig: ClassVar[dict[str, Any]] = {}  # the physics that earlier versions assumed

    task: str = DEFAULT_TASK
    """See `rl-robot tasks`. It decides the keys and defaults of the next five sections."""
    rig: SerializeAsAny[RigSettings] = Field(default_factory=RigSettings)
    control: SerializeAsAny[ControlSettings] = ControlSettings()
    sensing: SerializeAsAny[SensingSettings] = SensingSettings()
    episode: SerializeAsAny[EpisodeSettings] = EpisodeSettings()
    reward: SerializeAsAny[RewardSettings] = RewardSettings()

    @model_validator(mode="before")
    @classmethod
    def _add_sections(cls, values: Any) -> Any:
        return {name: {} for name in SECTIONS} | values if isinstance(values, dict) else values

    @field_validator("task")
    @classmethod
    def _check_task(cls, name: str) -> str:
        task_schema(name)
        return name

    @field_validator(*SECTIONS, mode="wrap")
    @classmethod
    def _check_as_the_task_does(cls, values: Any, _: Any, info: Any) -> Any:
        if "task" not in info.data:  # which has its own error
            return None
        schema = task_schema(info.data["task"])
        return schema.model_fields[info.field_name].annotation.model_validate(values)

    def with_arm(self, arm: ArmSettings) -> Self:
        return self.model_copy(update={"rig": self.rig.model_copy(update={"arm": arm})})
