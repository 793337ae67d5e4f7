"""The settings of the arm, its workspace and its command. Units are SI."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from rl_robot.core.files import MEBIBYTE, read_bytes
from rl_robot.core.plugins import load_plugin, plugin_names
from rl_robot.core.section import Delay, Point, Section
from rl_robot.core.yaml_text import parse_yaml

READY_ARMS = {path.stem: path for path in sorted(Path(__file__).with_name("arms").glob("*.yaml"))}


def _arm_values(name: str) -> dict[str, Any] | None:
    """The YAML file of a ready arm, or of another package's. None if there is no such arm."""
    path = READY_ARMS.get(name) or (None if name == "custom" else load_plugin("arms", name))
    if path is None:
        return None
    if not isinstance(path, Path):
        raise ValueError(f"the entry point of {name!r} must be the pathlib.Path of a YAML file")
    values = parse_yaml(read_bytes(path, MEBIBYTE // 16), str(path))
    if not isinstance(values, dict):
        raise ValueError(f"{path} holds no settings; write `key: value` lines")
    for key in ("urdf", "joint_limits"):
        if isinstance(values.get(key), str) and "://" not in values[key]:
            values[key] = str(path.absolute().parent / values[key])
    return values | {"name": name}


def arm_name(arm: dict[str, Any]) -> str:
    """Another arm's URDF must not inherit the Panda's limits unasked."""
    return str(arm.get("name", "custom" if "urdf" in arm else "panda"))


def ready_values(arm: dict[str, Any]) -> dict[str, Any]:
    """The keys of the ready arm that these name, or none."""
    name = arm_name(arm)
    return (name in READY_ARMS and _arm_values(name)) or {}


def doubting_radii(arm: dict[str, Any]) -> dict[str, Any]:
    """Radii that were given for another URDF say nothing of this one, so they only widen it."""
    bounds = arm.get("min_link_radius") or arm.get("link_radius")
    return arm | {"link_radius": None, "min_link_radius": bounds} if bounds else arm


LATER_KEYS = {"min_link_radius", "is_identified"}  # of the arm, which stored settings may lack
SERVO_KEYS = {"servo_lag", "softness", "is_identified"}
# Stored settings hold these from when the ready arms' files gave them. No user chose them.
FORMER_RADII = {
    "panda": [0.16, 0.13, 0.13, 0.12, 0.131, 0.13, 0.09, 0.091],
    "fr3": [0.16, 0.13, 0.13, 0.12, 0.131, 0.13, 0.09, 0.091],
    "iiwa14": [0.15, 0.13, 0.13, 0.13, 0.12, 0.11, 0.11, 0.06],
    "ur5e": [0.1, 0.08, 0.1, 0.15, 0.1, 0.06, 0.05],
}
# Stored settings list every key of their version, even those without a value.
ALWAYS_STORED = {"urdf", "base", "min_position", "max_effort", "joint_limits", "link_shift"}
NO_CAPSULES = {"link_radius": None, "link_shift": None}
# Stored settings of version 0.2.0 or earlier name a ready arm's URDF where it then was.
MOVED_URDFS = {
    f"package://rl_robot/core/arms/{name}.urdf": f"package://rl_robot/robots/arms/{name}.urdf"
    for name in ("fr3", "ur5e")
}


def has_former_capsules(arm: dict[str, Any]) -> bool:
    """Whether these are stored keys of version 0.2.0 or earlier, with a ready arm's radii."""
    radii, former = arm.get("link_radius"), FORMER_RADII.get(arm_name(arm))
    is_stored = arm.keys() >= ALWAYS_STORED and not arm.keys() & LATER_KEYS
    if not (is_stored and former and isinstance(radii, list)):
        return False
    return list(map(str, radii)) == list(map(str, former))  # YAML's numbers come as text


def with_stored_servos(arm: dict[str, Any]) -> dict[str, Any]:
    """Those of version 0.1.0, which knew no softness, were stiff."""
    return {"softness": {"frequency": []}} | arm if arm.keys() >= ALWAYS_STORED else arm


MOUNT_KEY, NORMAL_KEY = "rig.arm.cup_position", "rig.arm.cup_opening"
LOADS = 12  # on a soft servo; robots/softness.py lists them
JointNumber = Annotated[int, Field(ge=0)]
Compliance = Annotated[
    list[Annotated[float, Field(ge=-0.2, le=0.2)]], Field(min_length=LOADS, max_length=LOADS)
]


class SoftnessSettings(Section):
    """How soft servos give way. `identify` writes these. Lists have one value a joint, or none."""

    moving_joints: tuple[JointNumber, JointNumber, JointNumber] = (0, 1, 2)
    """The joints whose motion loads the servos, counted from 0."""
    frequency: list[Annotated[float, Field(ge=1, le=1000)]] = Field(default=[])
    """Of each joint's spring (rad/s)."""
    damping: list[Annotated[float, Field(gt=0, le=100)]] = Field(default=[])
    """Its damping ratio."""
    compliance: list[Compliance] = Field(default=[])
    """How far it gives way (rad) for each of their accelerations, speeds and speeds' products."""


class ArmSettings(Section):
    """A serial arm. Lists have one value a joint, from base to flange."""

    name: str = "custom"
    """A ready or installed arm, which supplies the keys that you leave out, or any other name."""
    urdf: str
    """A path, relative to the file that names it, or a `package://` address."""
    base: str | None = None
    """The link that stands on the table. Default: the URDF's root."""
    flange: str
    """The link that carries the tool. Links beyond it are left off."""
    home: list[float]
    """Joint positions at the start (rad). The tool must face up there."""
    min_position: list[float] | None = None
    """rad. The URDF's limit holds where it is tighter, as for the next two keys."""
    max_position: list[float] | None = None
    """rad."""
    max_velocity: list[PositiveFloat] | None = None
    """rad/s."""
    max_acceleration: list[PositiveFloat] | None = None
    """rad/s². URDFs have none, so give it here or in `joint_limits`."""
    max_jerk: list[PositiveFloat] | None = None
    """rad/s³. Default: unlimited."""
    max_effort: list[PositiveFloat] | None = None
    """Cap on the simulated motors (N m). Default: the URDF's."""
    joint_limits: str | None = None
    """A ros2_control `joint_limits.yaml`. Its limits hold where they are tighter."""
    link_shift: list[float] | None = None
    """Slides the capsules' ends along each joint's axis (m). Default: fitted, or else zero."""
    link_radius: list[PositiveFloat] | None = None
    """Radii of the capsules from base to flange, one more than joints (m). Default: fitted."""
    min_link_radius: list[PositiveFloat] | None = None
    """Widens the capsules to this, as for cables (m). It does not make an unknown shape known."""
    cup_position: Point = (0.0, 0.0, 0.15)
    """Centre of the tool's face, such as a cup's floor, in the flange's frame (m)."""
    cup_opening: Point = (1.0, 0.0, 0.0)
    """The direction in which the tool faces, in the flange's frame."""
    servo_lag: Delay = 0.0
    """Time constant with which the joints follow their command (s)."""
    softness: SoftnessSettings = SoftnessSettings()
    is_identified: bool = False
    """Whether the servos were fitted to this very arm. `identify` sets it."""

    @model_validator(mode="before")
    @classmethod
    def _fill_from_ready_arm(cls, values: Any) -> Any:
        values = {"name": values} if isinstance(values, str) else values
        if isinstance(values, dict) and has_former_capsules(values):
            values = values | NO_CAPSULES
        if isinstance(values, dict) and (moved := MOVED_URDFS.get(str(values.get("urdf")))):
            values = values | {"urdf": moved}
        # A policy file gives every key, so it needs no package and imports none.
        if not isinstance(values, dict) or values.keys() >= cls.model_fields.keys() - LATER_KEYS:
            return values
        name = arm_name(values)
        ready = _arm_values(name)
        if ready is None and "urdf" not in values:
            names = ", ".join([*READY_ARMS, *plugin_names("arms")])
            raise ValueError(f"no arm is called {name!r}; choose from {names}")
        ready = ready or {}
        if values.get("urdf", ready.get("urdf")) != ready.get("urdf"):
            ready = doubting_radii(ready)
        return ready | with_stored_servos(values)

    @field_validator("cup_opening")
    @classmethod
    def _check_direction(cls, direction: Point) -> Point:
        if not any(direction):
            raise ValueError("give a direction, such as [1, 0, 0]")
        return direction

    @property
    def needs_identification(self) -> bool:
        """A ready arm whose servos are known to be soft or to lag, until they have been fitted."""
        ready = ready_values({"name": self.name})
        return bool(ready.keys() & SERVO_KEYS) and not self.is_identified

    @property
    def tool_mount(self) -> tuple[Point, Point]:
        """The position and the normal of the tool's face."""
        return self.cup_position, self.cup_opening

    @property
    def chain_keys(self) -> tuple[str, str | None, str]:
        return self.urdf, self.base, self.flange


class KeepOutBox(Section):
    """An axis-aligned box in the base's frame."""

    low: Point
    high: Point

    @model_validator(mode="after")
    def _check_corners(self) -> Self:
        if any(low >= high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("make each coordinate of `low` smaller than that of `high`")
        return self

    def __str__(self) -> str:
        return f"{{low: {list(self.low)}, high: {list(self.high)}}}"


class KeepOutSettings(Section):
    """The keys of the rig that `load_settings` adds up."""

    keep_out: list[KeepOutBox] = Field(default=[], max_length=16)
    """Boxes `{low: [x, y, z], high: [x, y, z]}` to keep arm and ball out of (m). They add up."""
    remove_keep_out: list[KeepOutBox] | Literal["all"] = Field(default=[], exclude=True)
    """Boxes of earlier files, or of the policy, run or bag, to take away. Or `all`."""

    @field_validator("remove_keep_out", mode="before")
    @classmethod
    def _check_removal(cls, value: Any) -> Any:
        if value != "all" and not isinstance(value, list):
            raise ValueError("give a list of boxes, or `all`")
        return value


class ControlSettings(Section):
    """How commands are made."""

    rate: float = Field(default=50, ge=20, le=100)
    """Policy steps a second."""
    lead_steps: int = Field(default=2, ge=1, le=5)
    """Steps by which the command is fixed ahead of time, so that it reaches a driver in time."""
    limit_margin: float = Field(default=0.05, ge=0.001, lt=1)
    """Share of the speed, acceleration and jerk limits that stays unused."""
    position_margin: float = Field(default=0.05, ge=0.001)
    """Distance kept from each joint's ends (rad)."""
    clearance: NonNegativeFloat = 0.02
    """Distance kept from the table, keep-out boxes and the arm itself (m)."""
