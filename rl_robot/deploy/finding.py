"""What the doctor reports."""

from typing import Literal, NamedTuple

Level = Literal["ok", "warning", "error"]


class Finding(NamedTuple):
    """An error stops the work. A warning costs successes, or a feature that may not be needed."""

    check: str
    level: Level
    message: str
    fix: str = ""


def what_and_fix(problem: str) -> tuple[str, str]:
    """A guard's first sentence, and the rest."""
    what, _, fix = problem.partition(". ")
    return f"{what.rstrip('.')}.", fix
