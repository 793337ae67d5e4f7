"""The settings of recording and teleoperation. Units are SI."""

from rl_robot.core.task_settings import Section


class RecorderSettings(Section):
    """How `recorder_node` records."""
