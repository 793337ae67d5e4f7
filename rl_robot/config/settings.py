"""The settings of a training run: the task's, and those of learning it."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from rl_robot.adaptation.settings import RobotSettings
from rl_robot.core.trees import merged
from rl_robot.deploy.recorder_settings import RecorderSettings
from rl_robot.deploy.settings import BallSensorSettings, DriverSettings, GuardSettings
from rl_robot.methods.guided.settings import GpsSettings, GuidedSettings
from rl_robot.methods.imitation.settings import ImitationSettings, PowerSettings
from rl_robot.methods.on_policy.settings import OnPolicySettings
from rl_robot.methods.registry import METHODS, default_layers, find_method
from rl_robot.methods.search.settings import SearchSettings
from rl_robot.methods.settings import LearnerSettings
from rl_robot.methods.tabular.settings import TabularSettings
from rl_robot.problems.settings import GymId, GymSettings
from rl_robot.runtime.settings import ScaleSettings, TrainingSettings
from rl_robot.tasks.registry import DEFAULT_TASK
from rl_robot.tasks.settings import TaskSettings

BALL_IN_CUP = "rl_robot/BallInCup-v0"


class Settings(TaskSettings):
    """Everything that a config file may hold."""

    method: str = "guided"
    """See `rl-robot methods`. With `env`, the default is `ppo`."""
    env: GymId | None = None
    """A Gymnasium task, in place of ball-in-cup."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """The same seed gives the same policy."""
    demos: str | None = None
    """A folder of [demonstrations](demonstrations.md) to learn from."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where PyTorch learns. Policies always act on the CPU."""
    gym: GymSettings = GymSettings()
    training: TrainingSettings = TrainingSettings()
    learner: LearnerSettings = LearnerSettings()
    on_policy: OnPolicySettings = OnPolicySettings()
    tabular: TabularSettings = TabularSettings()
    search: SearchSettings = SearchSettings()
    scale: ScaleSettings = ScaleSettings()
    guided: GuidedSettings = GuidedSettings()
    gps: GpsSettings = GpsSettings()
    power: PowerSettings = PowerSettings()
    imitation: ImitationSettings = ImitationSettings()
    plugin: dict[str, Any] = Field(default={})
    """The keys of a method from [another package](extending.md), which checks them itself."""
    driver: DriverSettings = DriverSettings()
    ball_sensor: BallSensorSettings = BallSensorSettings()
    guards: GuardSettings = GuardSettings()
    recorder: RecorderSettings = RecorderSettings()
    robot: RobotSettings = RobotSettings()

    @model_validator(mode="before")
    @classmethod
    def _fill_from_method(cls, values: Any) -> Any:
        env = None if values.get("env") == BALL_IN_CUP else values.get("env")
        values = {"method": "ppo" if env else "guided"} | values | {"env": env}
        task = str(values.get("task", DEFAULT_TASK))
        return merged(*default_layers(str(values["method"]), env and str(env), task), values)

    @field_validator("method")
    @classmethod
    def _check_method(cls, name: str) -> str:
        find_method(name)
        return name

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        find_method(self.method).check(self.method, self.env, self.demos, self.learner)
        if self.plugin and self.method in METHODS:
            raise ValueError(f"the keys of plugin do not go with {self.method}")
        if self.env and any(self.reward.extra.values()):
            raise ValueError("reward.extra does not go with env: its terms judge ball-in-cup")
        if self.env is None and (
            self.gym.changes_the_task or self.training.target_return is not None
        ):
            raise ValueError("the keys of gym, and training.target_return, go only with env")
        return self

    @property
    def task_settings(self) -> TaskSettings:
        return TaskSettings(**{name: getattr(self, name) for name in TaskSettings.model_fields})
