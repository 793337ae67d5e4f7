"""The settings of recording and teleoperation. Units are SI."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rl_robot.core.section import Section
from rl_robot.deploy.settings import Topic

Index = Annotated[int, Field(ge=0, lt=128)]
Sign = Annotated[Literal[-1, 1], BeforeValidator(lambda value: int(str(value)))]


class GamepadSettings(Section):
    """Places in a `sensor_msgs/Joy`. The defaults are those of `game_controller_node`."""

    topic: Topic | None = None
    """Give it, as `joy`, for a gamepad to count. Without it, only `teleop` listens, on `joy`."""
    axes: tuple[Index, Index, Index] = (1, 0, 3)
    """The axes that move the tool along the base's x, y and z: left stick, and right stick up."""
    signs: tuple[Sign, Sign, Sign] = (1, 1, 1)
    """-1 reverses an axis."""
    dead_zone: float = Field(default=0.1, ge=0, le=0.5)
    """The share of an axis's travel that counts as rest."""
    enable: Index = 9
    """The button that must be held for the arm to move: left shoulder."""
    start: Index | None = 0
    """The button for `~/start`, with `enable` held: A. `null` for none, as for the next three."""
    stop: Index | None = 1
    """The button for `~/stop`: B."""
    keep: Index | None = 2
    """The button for `~/keep`: X."""
    discard: Index | None = 3
    """The button for `~/discard`: Y."""

    @property
    def is_named(self) -> bool:
        """Whether the user has said that there is a gamepad."""
        return self.topic is not None

    @property
    def joy_topic(self) -> str:
        return self.topic or "joy"

    @property
    def buttons(self) -> dict[str, int]:
        """Those in use, by name."""
        names = "enable", "start", "stop", "keep", "discard"
        return {name: index for name in names if (index := getattr(self, name)) is not None}

    @model_validator(mode="after")
    def _refuse_double_use(self) -> Self:
        for places in (self.axes, self.buttons.values()):
            if len(set(places)) < len(places):
                raise ValueError("give each axis and each button one job only")
        return self


class RecorderSettings(Section):
    """How `recorder_node` records, and how fast teleoperation may be."""

    time_limit: float = Field(default=120, gt=0, le=600)
    """The longest episode, from `~/start` (s)."""
    cup_speed: float = Field(default=0.25, gt=0, le=3)
    """The tool's top speed, which a stick asks for at its end (m/s)."""
    joint_speed: float = Field(default=1.0, gt=0)
    """The top speed of any joint while it is steered (rad/s). The arm's own limits hold too."""
    acceleration_share: float = Field(default=0.5, gt=0, le=1)
    """The share of the acceleration limits that steering uses. Braking on release uses all."""
    input_timeout: float = Field(default=0.15, gt=0, le=0.5)
    """The age at which an input is stale, and the arm brakes (s)."""
    twist_topic: Topic = "cup/twist"
    """The `geometry_msgs/TwistStamped` topic, for `teleop:=twist`."""
    gamepad: GamepadSettings = GamepadSettings()
    """The gamepad."""

    @property
    def top_speed(self) -> float:
        return self.cup_speed
