"""Gradient-free search."""

from rl_robot.core.families.entry import MethodEntry
from rl_robot.core.task_settings import Section


class SearchSettings(Section):
    """Gradient-free search."""


METHODS: dict[str, MethodEntry] = {}
