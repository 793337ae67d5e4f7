"""OnPolicy methods."""

from rl_robot.core.families.entry import MethodEntry
from rl_robot.core.task_settings import Section


class OnPolicySettings(Section):
    """OnPolicy methods."""


METHODS: dict[str, MethodEntry] = {}
