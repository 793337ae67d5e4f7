"""Joint limits from the URDF, the settings and a ros2_control limits file. The tightest holds."""

from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, new_record
from rl_robot.core.config import validate
from rl_robot.core.errors import InputError
from rl_robot.core.files import MEBIBYTE, read_bytes
from rl_robot.core.task_settings import ArmSettings, ControlSettings
from rl_robot.core.yaml_text import parse_yaml
from rl_robot.robots.audit import JointLimits
from rl_robot.robots.limiter import LIMITS
from rl_robot.robots.urdf import Chain, locate

UNLIMITED = 1e9  # settings hold only finite numbers
FILE_KEYS = {
    "min_position": "has_position_limits",
    "max_position": "has_position_limits",
    "max_velocity": "has_velocity_limits",
    "max_acceleration": "has_acceleration_limits",
    "max_jerk": "has_jerk_limits",
    "max_effort": "has_effort_limits",
}


def absorb_limits_file(settings: ArmSettings, chain: Chain) -> ArmSettings:
    """Settings that hold the file's limits themselves, so that a policy does not need the file."""
    source = settings.joint_limits
    if source is None:
        return settings
    table = _find_table(parse_yaml(read_bytes(locate(source), MEBIBYTE // 16), source))
    entries = [_entry(table, joint.name, source) for joint in chain.joints]
    values = settings.model_dump() | {"joint_limits": None}
    for key, switch in FILE_KEYS.items():
        sign = -1 if key == "min_position" else 1
        try:
            found = [sign * _limit(entry, key, switch, sign * UNLIMITED) for entry in entries]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{source}: {key}: give a number wherever {switch} is true."
            ) from error
        if min(found) < UNLIMITED:
            given = sign * np.array(values[key] or sign * UNLIMITED)
            values[key] = (sign * np.minimum(found, given)).tolist()
    return validate(ArmSettings, values, {(): source})


def joint_limits(settings: ArmSettings, chain: Chain) -> JointLimits:
    def from_urdf(name: str) -> Array:
        return np.array([getattr(joint, name) for joint in chain.joints])

    unlimited = [np.inf] * len(chain.joints)
    limits = JointLimits(
        lower=np.maximum(from_urdf("lower"), settings.min_position or -np.inf),
        upper=np.minimum(from_urdf("upper"), settings.max_position or np.inf),
        velocity=np.minimum(from_urdf("velocity"), settings.max_velocity or np.inf),
        acceleration=np.array(settings.max_acceleration or unlimited),
        jerk=np.array(settings.max_jerk or unlimited),
        effort=np.array(settings.max_effort or from_urdf("effort")),
        end_deceleration=from_urdf("end_deceleration"),
        end_offset=from_urdf("end_offset"),
    )
    for name in ("velocity", "acceleration", "effort"):
        for joint, value in zip(chain.joints, getattr(limits, name), strict=True):
            if not 0 < value < UNLIMITED:
                raise InputError(f"rig.arm.max_{name}: {joint.name} has no such limit. Give one.")
    return limits


def usable_limits(limits: JointLimits, control: ControlSettings) -> Record:
    """The LIMITS record."""
    share = 1 - control.limit_margin
    return new_record(
        LIMITS,
        lower=limits.lower + control.position_margin,
        upper=limits.upper - control.position_margin,
        velocity=share * limits.velocity,
        acceleration=share * np.minimum(limits.acceleration, limits.jerk / (2 * control.rate)),
        end_deceleration=limits.end_deceleration,
        end_offset=limits.end_offset,
    )


def _find_table(content: Any) -> dict[str, Any]:
    """`joint_limits`, at the top or below a node's `ros__parameters`."""
    if not isinstance(content, dict):
        return {}
    if isinstance(content.get("joint_limits"), dict):
        return dict(content["joint_limits"])
    return next(filter(None, map(_find_table, content.values())), {})


def _entry(table: dict[str, Any], joint: str, source: str) -> dict[str, Any]:
    """Drivers put a prefix on the URDF's names, such as `fr3_`."""
    names = (
        [joint] if joint in table else [name for name in table if f"{name}".endswith(f"_{joint}")]
    )
    if len(names) != 1 or not isinstance(table[names[0]], dict):
        raise InputError(f"{source}: joint_limits.{joint}: give exactly one entry for this joint.")
    return dict(table[names[0]])


def _limit(entry: dict[str, Any], key: str, switch: str, otherwise: float) -> float:
    is_on = entry.get(switch, key in entry)
    if not isinstance(is_on, bool):
        raise TypeError(switch)
    value = float(entry[key]) if is_on else otherwise
    if np.isnan(value):
        raise ValueError(key)
    return value
