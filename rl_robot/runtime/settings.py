"""Where episodes run."""

from pydantic import Field

from rl_robot.core.section import Section

MAX_WORKERS = 10_000


class ScaleSettings(Section):
    """Where episodes run; see [scaling](scaling.md). The result is the same everywhere."""

    workers: int | None = Field(default=None, ge=1, le=MAX_WORKERS)
    """Processes that run episodes. Default: one for each core, once there is work for them."""
    address: str | None = Field(default=None, pattern=r"^(auto|\S+:\d{1,5})$")
    """The HOST:PORT of a Ray cluster to run them on, or `auto` for one that this machine is in."""
    patience: float = Field(default=120.0, gt=0)
    """Seconds for which a run waits when it has no Ray worker or ROS actor. Then it fails."""
