"""What the doctor reports."""

from typing import Literal, NamedTuple

Level = Literal["ok", "warning", "error"]


class Finding(NamedTuple):
    """An error stops the work. A warning costs catches, or a feature that may not be needed."""

    check: str
    level: Level
    message: str
    fix: str = ""
