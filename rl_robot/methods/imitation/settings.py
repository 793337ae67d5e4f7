"""Methods that learn from demonstrations."""

from functools import partial
from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from rl_robot.core.section import Section
from rl_robot.methods.actor_critic.settings import ACTOR_CRITIC, NOISE_COLOURS, SMALL_CRITICS
from rl_robot.methods.entry import MethodEntry


class PowerSettings(Section):
    """The `power` method."""

    basis_spacing: float = Field(default=0.08, ge=0.02, le=1)
    """Time between the primitive's basis functions (s)."""
    noise: PositiveFloat = 1.0
    """Standard deviation of the weights, for each metre by which the best attempts miss."""
    kept_attempts: PositiveInt = 3
    """How many of the best attempts are averaged."""


class ImitationSettings(Section):
    """The methods `bc`, `offline`, `irl` and `skild`, and off-policy methods with `demos`."""

    widened_episodes: int = Field(default=256, ge=0, le=10_000)
    """Model episodes that an off-policy method makes of the best demonstration. Zero: no model."""
    starts_actor: bool = True
    """Whether its actor starts as their clone. If not, they are only replayed."""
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

    @model_validator(mode="before")
    @classmethod
    def _keep_stored_runs_unwidened(cls, values: Any) -> Any:
        """They list every key of their version, and 0.2.0 had all but these two."""
        former = cls.model_fields.keys() - {"widened_episodes", "starts_actor"}
        is_former = isinstance(values, dict) and values.keys() == former
        return values | {"widened_episodes": 0} if is_former else values


_entry = partial(MethodEntry, demos="needed", needs_rig=True)

METHODS = {
    "power": _entry(
        "Improves one demonstration's movement primitive, open loop, so starts must be alike.",
        "rl_robot.methods.imitation.power:Power",
        defaults={
            "reward": {"effort": 0.0, "shaping": 0.0},
            "training": {"round_episodes": 1, "evaluation_interval": 800, "patience": 40_000},
        },
    ),
    "bc": _entry("Behaviour cloning.", "rl_robot.methods.imitation.bc:BehaviourCloning"),
    "offline": _entry(
        "Implicit Q-learning, from good and bad demonstrations alone.",
        "rl_robot.methods.imitation.offline:Offline",
        defaults={"learner": SMALL_CRITICS | {"actor_learning_rate": 3e-3, "return_steps": 10}},
        techniques=frozenset({"critics"}),
    ),
    "irl": _entry(
        "Learns a reward from demonstrations, and runs SAC on it.",
        "rl_robot.methods.imitation.irl:InverseRl",
        # The optimiser's costs would give the reward away.
        defaults={"learner": SMALL_CRITICS, "imitation": {"widened_episodes": 0}},
        techniques=ACTOR_CRITIC - {"memory_steps"},
        explorations=NOISE_COLOURS,
    ),
    "skild": _entry(
        "Learns skills from recorded episodes, then RL over them, guided by the successful ones.",
        "rl_robot.methods.imitation.skild:Skild",
        defaults={"learner": SMALL_CRITICS, "imitation": {"updates": 8000}},
        techniques=frozenset({"critics", "distributional", "bellman_residual"}),
        explorations=NOISE_COLOURS,
    ),
}
