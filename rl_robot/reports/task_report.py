"""What a report says of one arm task. A task names its own subclass in `ArmTask.report`."""

import pkgutil
from collections.abc import Sequence
from typing import NamedTuple

from rl_robot.core.arrays import Array
from rl_robot.reports.charts import Picture
from rl_robot.tasks.registry import find_task
from rl_robot.tasks.settings import TaskSettings

DELAYS = 0, 0.025, 0.05, 0.075, 0.1  # s


class Sweep(NamedTuple):
    """Values of one setting, at each of which the policy is tested."""

    key: str
    label: str
    scale: float  # from SI to the label's unit
    trained: tuple[float, float]
    values: tuple[float, ...]


class TaskReport:
    rate_name, verb = "success_rate", "succeeded in"

    def __init__(self, settings: TaskSettings) -> None:
        self.settings = settings

    def sweeps(self) -> list[Sweep]:
        sensing, command_delay = self.settings.sensing, self.settings.episode.command_delay
        noise = sensing.noise, sensing.noise
        return [
            Sweep("sensing.delay", "Sensor delay (ms)", 1e3, sensing.delay, DELAYS),
            Sweep("episode.command_delay", "Command delay (ms)", 1e3, command_delay, DELAYS),
            Sweep("sensing.noise", "Sensor noise (mm)", 1e3, noise, (0, 0.002, 0.005, 0.01)),
        ]

    def measure(self, balls: Array, tools: Array, normals: Array) -> Sequence[float]:
        """A fixed number of figures of one episode, from its true (steps, 3) paths."""
        return ()

    def panels(self, figures: Array, is_success: Array) -> list[Picture | str]:
        """Pictures and notes on the (episodes, figures) that `measure` gave."""
        return []


def task_report(settings: TaskSettings) -> TaskReport:
    kind: type[TaskReport] = pkgutil.resolve_name(find_task(settings.task).report)
    return kind(settings)
