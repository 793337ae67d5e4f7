"""The settings of a training run: the task's, and those of learning it."""

from typing import Annotated, Any, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from rl_robot.core.deploy_settings import BallSensorSettings, DriverSettings, GuardSettings
from rl_robot.core.methods import METHODS
from rl_robot.core.recorder_settings import RecorderSettings
from rl_robot.core.robot_settings import RobotSettings
from rl_robot.core.task_settings import Section, TaskSettings

Layers = Annotated[list[Annotated[int, Field(ge=1, le=1024)]], Field(min_length=1, max_length=8)]


class TrainingSettings(Section):
    """When to evaluate, and when to stop. Evaluation episodes are not learned from or counted."""

    steps: int | None = Field(default=None, ge=0)
    """A cap on environment steps. Reaching it is no error."""
    attempts: PositiveInt | None = None
    """Likewise, a cap on episodes."""
    patience: PositiveInt = 250_000
    """Environment steps after which a run without a cap gives up."""
    round_episodes: int = Field(default=8, ge=1, le=1000)
    """Episodes that the actors collect with each version of the policy."""
    evaluation_interval: PositiveInt = 10_000
    """Environment steps between evaluations."""
    evaluation_episodes: int = Field(default=50, ge=1, le=10_000)
    """Fresh episodes in an evaluation. One that starts badly ends after a fifth of them."""
    target_catch_rate: float = Field(default=1.0, gt=0, le=1)
    """Training stops at the first evaluation that reaches this."""
    gif: bool = True
    """Whether to film the final policy."""


class LearnerSettings(Section):
    """Off-policy actor-critic learning."""

    actor_layers: Layers = Field(default=[64, 64])
    """Hidden units in each layer."""
    critic_layers: Layers = Field(default=[128, 128])
    """Likewise, with layer normalisation."""
    actor_learning_rate: PositiveFloat = 3e-4
    """For Adam. `guided` uses its own."""
    critic_learning_rate: PositiveFloat = 1e-3
    """For Adam."""
    batch_size: int = Field(default=256, ge=1, le=8192)
    """Transitions in an update."""
    updates_per_step: float = Field(default=0.25, gt=0, le=50)
    """Updates for each environment step, however fast the machine is."""
    return_steps: int = Field(default=5, ge=1, le=200)
    """Rewards summed before bootstrapping."""
    target_rate: float = Field(default=0.02, gt=0, le=1)
    """How far the delayed targets move in an update."""
    replay_capacity: int = Field(default=1_000_000, ge=2000, le=100_000_000)
    """Transitions kept."""
    warm_up_steps: PositiveInt = 5000
    """Environment steps before the first update."""
    exploration_noise: NonNegativeFloat = 0.25
    """Standard deviation of the noise on actions. SAC uses its own."""
    noise_correlation: float = Field(default=0.0, ge=0, lt=1)
    """Of that noise, from one step to the next."""
    target_noise: NonNegativeFloat = 0.1
    """TD3's target smoothing; it is clipped at 2.5 times this."""
    policy_delay: PositiveInt = 2
    """Critic updates for each of TD3's actor updates."""
    anchor_weight: NonNegativeFloat = 0.3
    """Of `guided`'s pull towards the replayed actions, against the critic's value."""
    temperature: PositiveFloat = 0.01
    """SAC's first entropy weight, which it then tunes."""


class GuidedSettings(Section):
    """The `guided` method."""

    model_string_length: float | None = Field(default=None, ge=0.1, le=2)
    """The string in the planner's model (m), to study a wrong model. Default: the rig's."""
    swings: int = Field(default=2, ge=1, le=100)
    """Independent searches for the swing. Up to eight times as many run if none catches."""
    rounds: int = Field(default=4, ge=0, le=100)
    """Times that the optimiser plans again from the policy's own states, at most."""
    episodes: int = Field(default=64, ge=1, le=10_000)
    """Model episodes that are planned again in a round."""
    imitation_updates: PositiveInt = 1200
    """Updates in a round."""
    critic_gradients: bool = True
    """Whether the critic improves the policy in PyBullet. Off only for comparison."""
    actor_learning_rate: PositiveFloat = 1e-4
    """For the critic's gradients. Small, since the policy is already good."""


class GpsSettings(Section):
    """The `gps` method."""

    guiding_episodes: int = Field(default=512, ge=1, le=10_000)
    """Model episodes drawn from the first guiding distribution."""
    adaptive_episodes: int = Field(default=64, ge=0, le=10_000)
    """Those drawn in each round from one that is adapted to the policy."""
    temperature: PositiveFloat = 0.05
    """Of the guiding distributions: their covariance is this over the cost's curvature."""
    iterations: PositiveInt = 20
    """Times that L-BFGS may evaluate the importance-sampled objective in a round."""


class PowerSettings(Section):
    """The `power` method."""

    basis_spacing: float = Field(default=0.08, ge=0.02, le=1)
    """Time between the primitive's basis functions (s)."""
    noise: PositiveFloat = 1.0
    """Standard deviation of the weights, for each metre by which the best attempts miss."""
    kept_attempts: PositiveInt = 3
    """How many of the best attempts are averaged."""


class ImitationSettings(Section):
    """The methods `bc`, `offline`, `irl` and `skild`."""

    updates: PositiveInt = 20_000
    """On the demonstrations, for `bc`, `offline`, and the first stages of `skild` and `gps`."""
    expectile: float = Field(default=0.7, gt=0, lt=1)
    """`offline` values a state by this expectile of its actions' values."""
    advantage_scale: PositiveFloat = 0.2
    """`offline` weights an action by e for each such amount of advantage."""
    return_temperature: PositiveFloat = 0.1
    """`offline` draws an episode e times as often for each such share of the returns' range."""
    discriminator_blur: NonNegativeFloat = 0.3
    """Noise on the states that a discriminator learns from, in standard deviations."""
    discriminator_delay: PositiveInt = 4
    """`irl`'s critic updates for each update of its reward."""
    skills: bool = True
    """Whether `skild` learns skills. Off only for comparison: it then picks plain actions."""
    skill_steps: int = Field(default=5, ge=1, le=50)
    """Steps that a skill lasts."""
    skill_size: int = Field(default=4, ge=1, le=64)
    """Numbers that describe a skill."""
    target_divergence: PositiveFloat = 1.0
    """How far `skild` may stray from the skills that the data suggests (nats)."""


class Settings(TaskSettings):
    """Everything that a config file may hold."""

    method: str = "guided"
    """See `rl-robot methods`."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """The same seed gives the same policy."""
    demos: str | None = None
    """A folder of [demonstrations](demonstrations.md) to learn from."""
    training: TrainingSettings = TrainingSettings()
    learner: LearnerSettings = LearnerSettings()
    guided: GuidedSettings = GuidedSettings()
    gps: GpsSettings = GpsSettings()
    power: PowerSettings = PowerSettings()
    imitation: ImitationSettings = ImitationSettings()
    driver: DriverSettings = DriverSettings()
    ball_sensor: BallSensorSettings = BallSensorSettings()
    guards: GuardSettings = GuardSettings()
    recorder: RecorderSettings = RecorderSettings()
    robot: RobotSettings = RobotSettings()

    @field_validator("method")
    @classmethod
    def _check_method(cls, name: str) -> str:
        if name not in METHODS:
            raise ValueError(f"no method is called {name!r}; choose from {', '.join(METHODS)}")
        return name

    @model_validator(mode="before")
    @classmethod
    def _fill_from_method(cls, values: Any) -> Any:
        entry = METHODS.get(str(values.get("method")))
        for section, defaults in entry.defaults.items() if entry else ():
            given = values.get(section, {})
            if isinstance(given, dict):
                values = values | {section: {**defaults, **given}}
        return values

    @model_validator(mode="after")
    def _check_demos(self) -> Self:
        if METHODS[self.method].demos == "needed" and self.demos is None:
            raise ValueError(
                f"{self.method} learns from demonstrations. Make some with `rl-robot demos`, "
                "and name their folder in --demos"
            )
        return self

    @property
    def task(self) -> TaskSettings:
        return TaskSettings(**{name: getattr(self, name) for name in TaskSettings.model_fields})
