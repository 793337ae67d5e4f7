"""Joint limits from the URDF, the settings and a ros2_control limits file. The tightest holds."""

import difflib
from collections.abc import Iterator
from typing import Any

import numpy as np

from rl_robot.config.loader import validate
from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, new_record
from rl_robot.core.errors import InputError
from rl_robot.core.files import MEBIBYTE, read_bytes
from rl_robot.core.yaml_text import parse_yaml
from rl_robot.robots.audit import JointLimits
from rl_robot.robots.limiter import LIMITS
from rl_robot.robots.settings import ArmSettings, ControlSettings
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
# Keys of such files that look like misspellings of those.
OTHER_KEYS = {
    "has_deceleration_limits",
    "max_deceleration",
    "has_soft_limits",
    "min_velocity",
    "min_acceleration",
}


def absorb_limits_file(settings: ArmSettings, chain: Chain) -> ArmSettings:
    """Settings that hold the file's limits themselves, so that a policy does not need the file."""
    source = settings.joint_limits
    if source is None:
        return settings
    tables = list(_tables(parse_yaml(read_bytes(locate(source), MEBIBYTE // 16), source)))
    if not tables or any(table != tables[0] for table in tables):
        raise InputError(f"{source}: it has {len(tables)} `joint_limits` sections. Give it one.")
    entries = {joint.name: _entry(tables[0], joint.name, source) for joint in chain.joints}
    values = settings.model_dump() | {"joint_limits": None}
    for key, switch in FILE_KEYS.items():
        sign = -1 if key == "min_position" else 1
        found = []
        for joint, entry in entries.items():
            try:
                found.append(sign * _limit(entry, key, switch, sign * UNLIMITED))
            except (KeyError, TypeError, ValueError) as error:
                raise InputError(
                    f"{source}: {key} of {joint}: give a number, or `{switch}: false`."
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


def _tables(content: Any) -> Iterator[dict[str, Any]]:
    """Each `joint_limits`, at the top or below a node's `ros__parameters`."""
    for name, value in content.items() if isinstance(content, dict) else ():
        if name == "joint_limits" and isinstance(value, dict):
            yield value
        else:
            yield from _tables(value)


def _entry(table: dict[str, Any], joint: str, source: str) -> dict[str, Any]:
    """Drivers put a prefix on the URDF's names, such as `fr3_`."""
    names = (
        [joint] if joint in table else [name for name in table if f"{name}".endswith(f"_{joint}")]
    )
    if len(names) != 1 or not isinstance(table[names[0]], dict):
        raise InputError(f"{source}: joint_limits.{joint}: give exactly one entry for this joint.")
    entry, known = table[names[0]], [*FILE_KEYS, *FILE_KEYS.values()]
    for key in entry.keys() - {*known, *OTHER_KEYS}:  # a misspelt limit must not be lost
        for nearest in difflib.get_close_matches(str(key), known, 1, cutoff=0.85):
            raise InputError(f"{source}: {names[0]}.{key}: unknown key; the nearest is {nearest}.")
    return dict(entry)


def _limit(entry: dict[str, Any], key: str, switch: str, otherwise: float) -> float:
    is_on = entry.get(switch, key in entry)
    if not isinstance(is_on, bool) or (is_on and isinstance(entry[key], bool)):
        raise TypeError(switch)
    value = float(entry[key]) if is_on else otherwise
    if np.isnan(value):
        raise ValueError(key)
    return value
