"""Where episodes run."""

from rl_robot.core.task_settings import Section


class ScaleSettings(Section):
    """Where episodes run. The result is the same everywhere."""
