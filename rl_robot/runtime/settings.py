"""How long a run trains, and where its episodes run."""

from pydantic import Field, PositiveInt

from rl_robot.core.section import Section

MAX_WORKERS = 10_000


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
    exploring_steps: PositiveInt | None = None
    """Cuts exploring episodes short after this many actions, so that more starts are seen."""
    round_steps: PositiveInt | None = None
    """In its place, about this many steps, for tasks whose episodes vary in length."""
    overlap: bool = True
    """Whether the learner works while the actors do. Their policy is then a round older."""
    evaluation_interval: PositiveInt = 10_000
    """Environment steps between evaluations."""
    evaluation_episodes: int = Field(default=50, ge=1, le=10_000)
    """Fresh episodes in an evaluation. One that starts badly ends early."""
    target_catch_rate: float = Field(default=1.0, gt=0, le=1)
    """Training stops at the first evaluation whose success rate reaches this."""
    target_return: float | None = None
    """Likewise for `env`. Default: the threshold that it is registered with, if any."""
    checkpoint_interval: float = Field(default=10, ge=0)
    """Seconds between checkpoints, or more if they would take 3% of the time. Zero: every round."""
    gif: bool = True
    """Whether to film the final policy."""


class ScaleSettings(Section):
    """Where episodes run; see [scaling](scaling.md). The result is the same everywhere."""

    workers: int | None = Field(default=None, ge=1, le=MAX_WORKERS)
    """Processes that run episodes. Default: one for each core, once there is work for them."""
    address: str | None = Field(default=None, pattern=r"^(auto|\S+:\d{1,5})$")
    """The HOST:PORT of a Ray cluster to run them on, or `auto` for one that this machine is in."""
    patience: float = Field(default=120.0, gt=0)
    """Seconds for which a run waits when it has no Ray worker or ROS actor. Then it fails."""
