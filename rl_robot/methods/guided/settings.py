"""Methods that learn from the trajectory optimiser."""

from typing import TYPE_CHECKING

from pydantic import Field, PositiveFloat, PositiveInt

from rl_robot.core.errors import InputError
from rl_robot.core.section import Section
from rl_robot.methods.actor_critic.settings import ACTOR_CRITIC, CONTINUOUS_EXPLORATION
from rl_robot.methods.entry import MethodEntry

if TYPE_CHECKING:
    from rl_robot.tasks.rig import Rig


class GuidedSettings(Section):
    """The `guided` method."""

    model_string_length: float | None = Field(default=None, ge=0.1, le=2)
    """The string in the planner's model (m), to study a wrong model. Default: the rig's."""
    swings: int = Field(default=2, ge=1, le=100)
    """Independent searches for a task's one motion. Up to eight times as many run if all fail."""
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

    @property
    def searches(self) -> int:
        return self.swings

    def model_of(self, rig: "Rig") -> "Rig":
        """The rig as the planner believes it to be."""
        if self.model_string_length is None:
            return rig
        try:
            return rig.changed({"rig.string_length": self.model_string_length})
        except InputError as error:
            raise InputError(f"guided.model_string_length does not fit: {error}") from error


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


METHODS = {
    "guided": MethodEntry(
        "Imitates a trajectory optimiser on the compiled model, then improves by actor-critic.",
        "rl_robot.methods.guided.guided:Guided",
        demos="optional",
        needs_rig=True,
        techniques=ACTOR_CRITIC - {"memory_steps"},
        explorations=CONTINUOUS_EXPLORATION - {"noisy"},
    ),
    "gps": MethodEntry(
        "Guided policy search, by importance sampling.",
        "rl_robot.methods.guided.gps:GuidedPolicySearch",
        demos="optional",
        needs_rig=True,
        defaults={"training": {"round_episodes": 20, "evaluation_interval": 5000}},
    ),
}
