"""Policy gradients, which learn from each round of episodes once and then drop it."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from rl_robot.core.section import Section
from rl_robot.methods.actor_critic.settings import NOISE_COLOURS, SMALL_CRITICS
from rl_robot.methods.entry import MethodEntry, Values


class OnPolicySettings(Section):
    """For `reinforce`, `a2c`, `trpo` and `ppo`. Their noise starts at `exploration_noise`."""

    trace_decay: float = Field(default=0.9, ge=0, le=1)
    """The advantages' lambda: 0 trusts the critic after one step, and 1 sums every reward."""
    critic_epochs: int = Field(default=10, ge=1, le=100)
    """Passes of the critic over a round."""
    actor_epochs: int = Field(default=10, ge=1, le=100)
    """Likewise for PPO's actor."""
    clip_range: float = Field(default=0.2, gt=0, lt=1)
    """The change in an action's probability, as a share, beyond which PPO gains nothing."""
    largest_divergence: PositiveFloat = 0.01
    """TRPO's bound on the mean Kullback-Leibler divergence of a step."""
    entropy_weight: NonNegativeFloat = 0.0
    """Of a bonus for staying random, against advantages of unit variance."""
    asynchronous: bool = False
    """Whether each episode is its own update. With `training.overlap`, `a2c` is then A3C."""


LEARNER: Values = SMALL_CRITICS | {
    "replay_capacity": 0,
    "exploration_noise": 1.0,
    "actor_learning_rate": 2e-3,
    "critic_learning_rate": 2e-3,
}
ONE_STEP: Values = {"entropy_weight": 0.01, "critic_epochs": 5}  # of the actor, in each round


def _entry(summary: str, method: str, round_steps: int, own: Values) -> MethodEntry:
    return MethodEntry(
        summary,
        f"rl_robot.methods.on_policy.{method}",
        techniques=frozenset({"memory_steps", "disagreement_bonus"}),
        explorations=NOISE_COLOURS,
        defaults={"learner": LEARNER, "on_policy": own, "training": {"overlap": False}},
        gym_defaults={"training": {"round_steps": round_steps}},
    )


METHODS = {
    "reinforce": _entry(
        "The policy gradient, from whole returns less a learned baseline.",
        "method:OnPolicy",
        500,
        ONE_STEP | {"trace_decay": 1.0},
    ),
    "a2c": _entry(
        "Advantage actor-critic, and A3C with asynchronous actors.",
        "method:OnPolicy",
        200,
        ONE_STEP,
    ),
    "trpo": _entry("Trust region policy optimisation.", "trpo:Trpo", 1000, {}),
    "ppo": _entry("Proximal policy optimisation.", "ppo:Ppo", 1000, {}),
}
