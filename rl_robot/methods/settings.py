"""The settings that neural learners share."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from rl_robot.core.section import Section

Layers = Annotated[list[Annotated[int, Field(ge=1, le=1024)]], Field(min_length=1, max_length=8)]
ExplorationName = Literal[
    "gaussian", "ou", "pink", "coloured", "parameter", "noisy", "epsilon-greedy"
]

# A method that lacks one of these refuses any value but its default.
TECHNIQUES = (
    "critics",
    "distributional",
    "dueling",
    "double",
    "prioritised",
    "bellman_residual",
    "memory_steps",
    "disagreement_bonus",
)


class LearnerSettings(Section):
    """Networks, techniques and exploration, for every method that they suit."""

    actor_layers: Layers = Field(default=[64, 64])
    """Hidden units in each layer."""
    critic_layers: Layers = Field(default=[128, 128])
    """Likewise. Q-learning has only critics."""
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
    replay_capacity: int = Field(default=1_000_000, ge=0, le=100_000_000)
    """Transitions kept. Methods that never replay keep none."""
    warm_up_steps: PositiveInt = 5000
    """Environment steps before the first update."""
    exploration_noise: NonNegativeFloat = 0.25
    """Standard deviation of the noise on actions. SAC uses its own."""
    noise_correlation: float = Field(default=0.0, ge=0, lt=1)
    """Of that noise, from one step to the next, which makes it Ornstein-Uhlenbeck."""
    target_noise: NonNegativeFloat = 0.1
    """TD3's target smoothing; it is clipped at 2.5 times this."""
    policy_delay: PositiveInt = 2
    """Critic updates for each of TD3's actor updates."""
    anchor_weight: NonNegativeFloat = 0.3
    """Of `guided`'s pull towards the replayed actions, against the critic's value."""
    temperature: PositiveFloat = 0.01
    """SAC's first entropy weight, which it then tunes."""
    target_interval: PositiveInt = 1
    """Updates between moves of the targets. With a `target_rate` of 1, they are copies."""
    layer_norm: bool = True
    """Whether critics normalise their layers, which high `updates_per_step` need."""
    critics: int = Field(default=2, ge=1, le=20)
    """Targets take the least of two. Of a larger ensemble, two are drawn for each update."""
    distributional: bool = False
    """Whether critics predict the return's distribution."""
    dueling: bool = False
    """Whether Q is a state's value plus each action's advantage."""
    double: bool = False
    """Whether Q-learning picks the next action by the current network, not the target."""
    prioritised: bool = False
    """Whether replay favours transitions with large errors."""
    bellman_residual: bool = False
    """Whether the critic's gradient also flows through its target, with no delayed copy."""
    memory_steps: int = Field(default=1, ge=1, le=64)
    """Above 1, actor and critics see what a GRU makes of this many observations."""
    memory_size: int = Field(default=32, ge=1, le=512)
    """That GRU's units."""
    exploration: ExplorationName = "gaussian"
    """`gaussian`, `ou`, `pink`, `coloured`, `parameter`, `noisy` (nets) or `epsilon-greedy`."""
    noise_exponent: float = Field(default=1.0, ge=0, le=4)
    """`coloured` noise has the power 1 / frequency to this exponent."""
    parameter_noise: PositiveFloat = 0.6
    """How far `parameter` noise moves continuous actions. Less seldom finds a sparse reward."""
    epsilon: float = Field(default=0.05, ge=0, le=1)
    """The final share of random actions. It falls from 1."""
    epsilon_steps: PositiveInt = 10_000
    """Environment steps that this fall takes."""
    disagreement_bonus: NonNegativeFloat = 0.0
    """Reward for states whose successor an ensemble of models disagrees about."""
    action_levels: int = Field(default=3, ge=2, le=64)
    """Values of each continuous action that a discrete method chooses among."""

    def epsilon_after(self, steps: int) -> float:
        return max(1 - (1 - self.epsilon) * steps / self.epsilon_steps, self.epsilon)

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        if self.distributional and self.bellman_residual:
            raise ValueError("distributional does not go with bellman_residual; choose one")
        if self.noise_correlation and self.exploration not in ("gaussian", "ou"):
            raise ValueError(f"noise_correlation does not go with exploration {self.exploration}")
        return self
