"""What the trainer asks of a method."""

from collections.abc import Iterator
from typing import Protocol

from rl_robot.core.experience import Replay
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.mlp import MlpPolicy

Metrics = dict[str, float]


class Method(Protocol):
    """A way to learn. It knows no transport, and never steps the environment itself."""

    preparation_stages: int
    """How often `prepare` yields. With none, the first policy is not worth evaluating."""

    def prepare(self, replay: Replay) -> Iterator[tuple[str, Metrics]]:
        """Learn without the environment, yielding a name and figures after each stage."""

    def learn(self, replay: Replay, steps: int) -> Metrics:
        """Catch up with the `steps` environment steps that have reached the replay so far."""

    def policy(self) -> MlpPolicy:
        """A copy of the current policy."""

    def exploration(self) -> Exploration: ...
