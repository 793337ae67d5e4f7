"""The rig and the sensing that a test assumed."""

from collections.abc import Iterator
from typing import Any

from rl_robot.reports.tables import Result, Table
from rl_robot.robots.settings import MOUNT_KEY
from rl_robot.tasks.settings import TaskSettings


def assumed_values(settings: TaskSettings) -> Result:
    return {key: value for key, value, _ in _entries(settings)}


def assumptions_table(settings: TaskSettings) -> Table:
    rows = [[key, _text(value), meaning] for key, value, meaning in _entries(settings)]
    note = "The verdict holds for this rig and sensing. Compare them with yours."
    return Table("What it assumed", note, ["", "Value", "Meaning"], rows)


def _entries(settings: TaskSettings) -> Iterator[tuple[str, Any, str]]:
    """Dotted keys, each with its value and its meaning."""
    arm = settings.rig.arm
    yield "rig.arm.name", arm.name, ""
    yield MOUNT_KEY, list(arm.tool_mount[0]), "Of the tool, in the flange's frame (m)."
    yield "rig.arm.servo_lag", arm.servo_lag, "Time constant with which the joints follow (s)."
    yield "rig.arm.softness.frequency", arm.softness.frequency, "rad/s. None means stiff servos."
    yield "rig.arm.is_identified", arm.is_identified, "Whether the servos were fitted to the arm."
    yield "control.rate", settings.control.rate, "Policy steps a second."
    for name in "rig", "sensing", "episode":
        section = getattr(settings, name)
        for key, value in section.model_dump(mode="json", exclude={"arm"}).items():
            used = settings.rig.drag if (name, key) == ("rig", "ball_drag") else value
            meaning = type(section).model_fields[key].description or ""
            yield f"{name}.{key}", used, meaning.replace("`", "")


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_text(each)}" for key, each in value.items())
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]" if value else "none"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
