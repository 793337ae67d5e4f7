"""Paddle juggling's part of a report."""

from rl_robot.reports.task_report import Sweep, TaskReport
from rl_robot.tasks.paddle_juggle.settings import PaddleJuggleSettings


class PaddleReport(TaskReport):
    settings: PaddleJuggleSettings

    def sweeps(self) -> list[Sweep]:
        middle, spread = self.settings.rig.restitution, self.settings.episode.restitution_spread
        values = tuple(round(middle + change, 4) for change in (-0.2, -0.1, 0, 0.05, 0.1))
        trained = middle - spread, middle + spread
        return [Sweep("rig.restitution", "Restitution", 1, trained, values), *super().sweeps()]
