"""What every kind of policy offers."""

from collections.abc import Callable, Mapping
from typing import ClassVar, Protocol, Self

from rl_robot.core.arrays import Array

Act = Callable[[Array], Array]  # from an observation, or a batch of them, to actions in [-1, 1]


class Policy(Protocol):
    """Immutable, so that threads and episodes can share one. What it remembers lives in `start`."""

    kind: ClassVar[str]

    @property
    def observation_size(self) -> int: ...

    @property
    def action_size(self) -> int: ...

    def start(self) -> Act:
        """Begin an episode, or a batch of them in step."""

    def arrays(self) -> dict[str, Array]: ...

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """The inverse of `arrays`. Anything else raises ValueError or KeyError."""
