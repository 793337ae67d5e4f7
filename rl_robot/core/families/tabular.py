"""Tabular methods."""

from rl_robot.core.families.entry import MethodEntry
from rl_robot.core.task_settings import Section


class TabularSettings(Section):
    """Tabular methods."""


METHODS: dict[str, MethodEntry] = {}
