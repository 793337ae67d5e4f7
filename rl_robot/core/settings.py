"""The settings of a training run: the task's, and those of learning it."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from rl_robot.core.deploy_settings import BallSensorSettings, DriverSettings, GuardSettings
from rl_robot.core.methods import METHODS
from rl_robot.core.recorder_settings import RecorderSettings
from rl_robot.core.task_settings import Section, TaskSettings

Layers = Annotated[list[Annotated[int, Field(ge=1, le=1024)]], Field(min_length=1, max_length=8)]


class TrainingSettings(Section):
    """When to evaluate, and when to stop. Evaluation episodes are not learned from or counted."""

    steps: int | None = Field(default=None, ge=0)
    """A cap on environment steps. Reaching it is no error."""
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


class Settings(TaskSettings):
    """Everything that a config file may hold."""

    method: str = "guided"
    """See `rl-robot methods`."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """The same seed gives the same policy."""
    training: TrainingSettings = TrainingSettings()
    learner: LearnerSettings = LearnerSettings()
    guided: GuidedSettings = GuidedSettings()
    driver: DriverSettings = DriverSettings()
    ball_sensor: BallSensorSettings = BallSensorSettings()
    guards: GuardSettings = GuardSettings()
    recorder: RecorderSettings = RecorderSettings()

    @field_validator("method")
    @classmethod
    def _check_method(cls, name: str) -> str:
        if name not in METHODS:
            raise ValueError(f"no method is called {name!r}; choose from {', '.join(METHODS)}")
        return name

    @property
    def task(self) -> TaskSettings:
        return TaskSettings(**{name: getattr(self, name) for name in TaskSettings.model_fields})
