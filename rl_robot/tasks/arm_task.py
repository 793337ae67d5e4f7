"""What differs between arm tasks. docs/writing-a-task.md teaches it step by step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record
from rl_robot.core.vectors import Vector
from rl_robot.tasks import hooks
from rl_robot.tasks.physics import Tool, fly
from rl_robot.tasks.settings import TaskSettings
from rl_robot.tasks.tool_shape import ToolShape

Uniform = Callable[[float, float], Array]  # from a range to one draw for each episode
Numbers = tuple[float, ...]

BALL_FIELDS = {
    "position": (float, 3),  # in the base's frame (m)
    "velocity": (float, 3),
    "spin": (float, 3),  # its angular velocity times its radius (m/s)
    "mass": float,
    "restitution": float,  # off the tool
    "impulse": float,  # `advance` adds the speed that a contact changed; the tracker doubts that
    "is_waiting": bool,  # held still until its release. The arm waits too.
    "has_entered": bool,  # the tool hides it, though it may yet bounce out
    "is_carried": bool,  # it has settled there, and rides along unseen. The arm brakes.
    "is_lost": bool,  # it hit what `advance` cannot follow, which ends an episode on the model
}
REFEREE_FIELDS = {
    "time": float,  # s since the release; it is kept for `judge`
    "is_success": bool,  # if the episode were to end now
    "is_over": bool,
    "is_hidden": bool,  # from the sensor
    "miss": float,  # m, if the ball passed its aim in this control step; else infinite
}


class Unknown(NamedTuple):
    """A value that `identify` fits."""

    unit: str
    std: float  # of a real rig's value about the configured one
    precision: float  # the standard error below which it counts as determined
    least: float = 0.0


class Words(NamedTuple):
    """For messages on recordings."""

    tool: str = "tool"
    attempt: str = "attempt"
    success: str = "success"
    start: str = "at its start"  # where the ball must be at first
    goal: str = "The ball did as it should"
    unfinished: str = "episode.duration is over"  # what a recording must not end before


class ArmTask(ABC):
    """An arm moves a tool, and a sensor sees one ball.

    The static methods are compiled by Numba. They allocate nothing, and call only `math` and
    `@helper` functions. Their `rig` holds each number of the settings' `rig` and `episode` sections
    under its key, those of `reward` in `rig.reward`, the control `period`, and `home`, the tool's
    position there. `ball` has the BALL_FIELDS, and `referee` the REFEREE_FIELDS.
    """

    schema: ClassVar[type[TaskSettings]] = TaskSettings
    """Its settings. The defaults define the task."""
    moves: ClassVar[str] = "xyz"
    """The base's axes along which the tool moves. Each takes an action."""
    tilts: ClassVar[str] = ""
    """Those of x and y about which it tilts. Each takes an action."""
    state: ClassVar[Mapping[str, int]] = {}
    """Names and sizes of further fields of the ball that policy and planner see."""
    features: ClassVar[Mapping[str, int]] = {}
    """Names and sizes of what `observe` returns."""
    ball_fields: ClassVar[Mapping[str, type]] = {}
    """Further fields of the ball, which neither sees."""
    referee_fields: ClassVar[Mapping[str, Any]] = {}
    """What `judge` remembers. All start at zero."""
    wait: ClassVar[tuple[float, float]] = (0.0, 0.0)
    """The range of the time for which the ball is held still before its release (s)."""
    plans_once: ClassVar[bool] = False
    """Whether it is one motion from much the same start. If not, the planner's horizon recedes."""
    scales_with: ClassVar[str] = ""
    """A length in `state`, in proportion to which a movement primitive grows."""
    room_keys: ClassVar[tuple[str, ...]] = ()
    """Settings that messages suggest changing, when the task has no room or no solution."""
    procedure: ClassVar[str] = "rl_robot.deploy.procedure:Procedure"
    """How the nodes run it. This class serves a ball that is held still at its start."""
    report: ClassVar[str] = "rl_robot.reports.task_report:TaskReport"
    """The `module:Class` of its `TaskReport`, which adds sweeps and panels to reports."""
    fitted: ClassVar[Mapping[str, Unknown]] = {"ball_drag": Unknown("1/m", 0.03, 0.01)}
    """The keys of `rig` that `identify` fits on `advance`. Each sets the ball's field of its name.

    One that is also in `state` is fitted to what `estimate` measures of it.
    """
    words: ClassVar[Words] = Words()

    horizon: float = 1.0
    """How far the planner looks ahead (s). With `plans_once`, the longest motion."""
    ball_reach: float = 0.0
    """For a ball that is tied to the tool: the limiter keeps this much room around that (m)."""
    hold_time: float = 0.0
    """How long a success takes to confirm. A recording is followed for that much longer (s)."""

    home: Vector = (0.0, 0.0, 0.0)
    """Of the tool, in the base's frame. The rig sets it, for `draw` and `lines`."""

    def __init__(self, settings: TaskSettings) -> None:
        self.settings = settings

    # What is there

    @abstractmethod
    def tool(self) -> ToolShape: ...

    @abstractmethod
    def draw(self, uniform: Uniform, is_training: bool) -> Mapping[str, Any]:
        """Domain randomisation: fields of the ball at the start, with `position` from `rig.home`.

        The middle of every range is what tracker and planner expect. Half of the planner's
        episodes are drawn with `is_training`, which may add starts that only a robot meets.
        """

    def lines(self, ball: Record, tool: Vector) -> list[Array]:
        """Only for show: (points, 3) curves that pictures add."""
        return []

    # How it moves

    @staticmethod
    def advance(rig: Record, ball: Record, tool: Tool, next_tool: Tool, step: float) -> None:
        """Move the ball on by `step` seconds, at most 0.02. Model, planner and tracker share it."""
        fly(rig, ball, step)

    @staticmethod
    def pull(rig: Record, ball: Record, tool: Tool, next_tool: Tool, step: float) -> Vector:
        """For PyBullet: the change of velocity by anything but gravity, air and contacts."""
        return 0.0, 0.0, 0.0

    @staticmethod
    def estimate(rig: Record, ball: Record, offset: Vector, normal: Vector, sightings: int) -> None:
        """Update the task's own fields of the tracked ball, seen at this `offset` from the tool."""
        return

    @staticmethod
    def observe(rig: Record, ball: Record, tool: Tool, time: float) -> Numbers:
        """The `features`, which help a network. The ball is the tracker's prediction."""
        return ()

    # What is wanted

    @staticmethod
    @abstractmethod
    def judge(rig: Record, referee: Record, ball: Record, tool: Tool, step: float) -> None:
        """Update the referee from the ball's position and velocity, `step` seconds on."""

    @staticmethod
    @abstractmethod
    def costs(rig: Record, ball: Record, tool: Tool) -> Numbers:
        """Residuals after each step. The planner minimises their squares, beside its own."""

    @staticmethod
    def final_costs(rig: Record, ball: Record, tool: Tool) -> Numbers:
        """Residuals at a plan's end."""
        return ()

    @staticmethod
    def search_cost(rig: Record, ball: Record, tool: Tool) -> float:
        """With `plans_once`: the cost of ending here, while sampling is far from the goal."""
        total = 0.0
        for residual in (0.0,) + hooks.final_costs(rig, ball, tool):  # noqa: RUF005 (it may be empty)
            total += residual * residual
        return total

    @staticmethod
    def reward(rig: Record, observation: Array, miss: float, success: bool, memory: Array) -> float:
        """For the step that led to `observation`. `memory` is four numbers, zero at the start."""
        return 1.0 if success else 0.0

    @staticmethod
    def potential(rig: Record, observation: Array) -> float:
        """For shaping, from 0 to 1."""
        return 0.0

    @staticmethod
    def guidance(
        rig: Record, referee: Record, observation: Array, miss: float, memory: Array
    ) -> float:
        """What a search on the model adds to each step's reward. It has its own `memory`."""
        return 0.0
