"""What a report says of one arm task. A task names its own subclass in `ArmTask.report`.

`train` and `evaluate` ask for the caveat, so this imports no Matplotlib.
"""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from rl_robot.core.arrays import Array
from rl_robot.reports.tables import label_of, listed
from rl_robot.tasks.registry import find_task
from rl_robot.tasks.settings import TaskSettings

if TYPE_CHECKING:
    from rl_robot.reports.charts import Picture

DELAYS = 0, 0.05, 0.1  # s
RESTITUTION_STEP, MOST_RESTITUTION = 0.1, 0.99


class Sweep(NamedTuple):
    """One setting, which is moved outwards from what training drew until the policy fails."""

    key: str
    label: str
    scale: float  # from SI to the label's unit
    trained: tuple[float, float]
    values: tuple[float, ...]  # the first to try. Beyond them, the distance doubles.
    changes: Callable[[float], Mapping[str, Any]] | None = None  # if a value is more than the key
    is_known: bool = True  # to the controller. If not, only what is drawn and the servos change.

    @property
    def name(self) -> str:
        return self.label.partition(" (")[0].lower()

    def changes_at(self, value: float) -> Mapping[str, Any]:
        return self.changes(value) if self.changes else {self.key: value}


class Simplification(NamedTuple):
    """A way in which settings are simpler than a real rig."""

    what: str  # as in "trained with ..."
    undoing: Mapping[str, Any]  # dotted keys, with the values that put it right


class TaskReport:
    rate_name, verb = "success_rate", "succeeded in"

    def __init__(self, settings: TaskSettings) -> None:
        self.settings = settings

    def sweeps(self) -> list[Sweep]:
        """Every task also gets one of its servos' softness."""
        sensing, episode = self.settings.sensing, self.settings.episode
        noise = sensing.noise, sensing.noise
        bounces = [key for key, _ in self.settings.rig if key.endswith("restitution")]
        return [
            *map(self._bounce_sweep, bounces),
            _delay_sweep("sensing.delay", "Sensor delay (ms)", sensing.delay),
            _delay_sweep("episode.command_delay", "Command delay (ms)", episode.command_delay),
            Sweep("sensing.noise", "Sensor noise (mm)", 1e3, noise, (0, 0.002, 0.005, 0.01)),
        ]

    def simplifications(self) -> list[Simplification]:
        if self.settings.rig.drag:
            return []
        return [Simplification("no air drag", {"rig.ball_drag": None})]

    def measure(self, balls: Array, tools: Array, normals: Array) -> Sequence[float]:
        """A fixed number of figures of one episode, from its true (steps, 3) paths."""
        return ()

    def panels(self, figures: Array, is_success: Array) -> list["Picture | str"]:
        """Pictures and notes on the (episodes, figures) that `measure` gave."""
        return []

    def _bounce_sweep(self, key: str) -> Sweep:
        middle = getattr(self.settings.rig, key)
        spread = getattr(self.settings.episode, "restitution_spread", 0)
        reach = spread if middle else 0  # a dead contact stays dead
        trained = max(middle - reach, 0), min(middle + reach, MOST_RESTITUTION)
        values = trained[0] - RESTITUTION_STEP, trained[1] + RESTITUTION_STEP
        changes = partial(exactly, f"rig.{key}", "episode.restitution_spread") if spread else None
        return Sweep(f"rig.{key}", label_of(key), 1, trained, values, changes, is_known=False)


def exactly(key: str, spread_key: str, value: float) -> dict[str, float]:
    """The changes that give each episode this very value, and no draw about it."""
    return {key: value, spread_key: 0}


def task_report(settings: TaskSettings) -> TaskReport:
    kind: type[TaskReport] = pkgutil.resolve_name(find_task(settings.task).report)
    return kind(settings)


def caveat(trained: TaskSettings, tested: TaskSettings | None = None) -> dict[str, str]:
    """The entry that goes beside a policy's figures, if its task or its test was simplified."""
    before, now = (
        [each.what for each in task_report(settings).simplifications()]
        for settings in (trained, tested or trained)
    )
    parts = {"Trained and tested": now} if before == now else {"Trained": before, "Tested": now}
    text = " ".join(f"{how} with {listed(what)}." for how, what in parts.items() if what)
    return {"caveat": text} if text else {}


def _delay_sweep(key: str, label: str, trained: tuple[float, float]) -> Sweep:
    return Sweep(key, label, 1e3, trained, DELAYS, lambda value: {key: (value, value)}, False)
