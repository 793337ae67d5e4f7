"""The settings of a training run: the task's, and those of learning it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from rl_robot.adaptation.settings import RobotSettings
from rl_robot.core.errors import InputError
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
from rl_robot.tasks.registry import DEFAULT_TASK, TASK_OF_ENV, TASKS, task_names, task_schema
from rl_robot.tasks.settings import TaskSettings


class Settings(TaskSettings):
    """Everything that a config file may hold."""

    method: str = "guided"
    """See `rl-robot methods`. With `env`, the default is `ppo`."""
    env: GymId | None = None
    """A Gymnasium task, in place of `task`. The id of an arm task stands for that `task`."""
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
        env, task = values.get("env"), task_named(values)
        if env and env in task_names():
            raise ValueError(f"env: {env} is an arm task; give it as --task")
        if str(env) in TASK_OF_ENV:
            if task != TASK_OF_ENV[env]:
                raise ValueError(f"task {task} does not go with env {env}; give one of them")
            env = None
        values = {"method": "ppo" if env else "guided", "task": task} | values | {"env": env}
        layers = default_layers(str(values["method"]), env and str(env), task, values)
        return merged(*layers, values)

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
        if self.env and self.task != DEFAULT_TASK:
            raise ValueError(f"task {self.task} does not go with env {self.env}; give one of them")
        if self.env and any(self.reward.extra.values()):
            raise ValueError("reward.extra does not go with env: its terms judge arm tasks")
        if self.env is None and (
            self.gym.changes_the_task or self.training.target_return is not None
        ):
            raise ValueError("the keys of gym, and training.target_return, go only with env")
        return self

    @property
    def task_settings(self) -> TaskSettings:
        return TaskSettings(**{name: getattr(self, name) for name in TaskSettings.model_fields})


def task_named(values: Mapping[str, Any]) -> str:
    """By settings that are not yet checked."""
    return str(values.get("task", TASK_OF_ENV.get(str(values.get("env")), DEFAULT_TASK)))


def setting_fields(schema: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every dotted key of a schema with its pydantic field, sections included."""
    for name, field in schema.model_fields.items():
        yield prefix + name, field
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from setting_fields(field.annotation, f"{prefix}{name}.")


def keys_of(task: str) -> dict[str, Any]:
    """Likewise, with those of this task. An unknown task has none of its own."""
    with suppress(InputError):
        return _COMMON_KEYS | dict(setting_fields(task_schema(task)))
    return _COMMON_KEYS


_COMMON_KEYS = dict(setting_fields(Settings))
ALL_KEYS = {key for task in TASKS for key in keys_of(task)}
