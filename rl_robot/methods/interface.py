"""What the trainer asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.core.state import Saveable, entries
from rl_robot.methods.trials import Trials
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Outcome, Replay

if TYPE_CHECKING:
    from rl_robot.tasks.rig import Rig

Metrics = dict[str, float]
Stages = Iterator[tuple[str, Metrics]]


class Method(Saveable, ABC):
    """A way to learn. It knows no transport, and never steps the environment itself.

    The trainer calls `prepare`, then `explore`, `learn` and `review` for each round of episodes.
    Between rounds, a checkpoint keeps the attributes that `saved` lists.
    """

    saved = entries("random")

    preparation_stages = 0
    """How often `prepare` yields. With none, the first policy is not worth evaluating."""

    resumes_preparing = False
    """Whether `prepare`, called again after a checkpoint, goes on where it was."""

    def __init__(self, settings: Settings, problem: Problem, random: np.random.Generator) -> None:
        self.settings, self.problem, self.random = settings, problem, random
        self.setup()

    def setup(self) -> None:
        """Build what learns. Raise `InputError` here, since nothing has been written yet."""

    @property
    def rig(self) -> "Rig":
        """For a method whose entry says that it needs one."""
        assert self.problem.rig
        return self.problem.rig

    def require_one_motion(self) -> None:
        if not self.rig.task.plans_once:
            raise InputError(
                f"method: {self.settings.method} learns one motion from a fixed start, and "
                f"{self.settings.task} is not one. Choose another method, such as guided."
            )

    def prepare(self, replay: Replay) -> Stages:
        """Learn without the environment, yielding a name and figures after each stage."""
        yield from ()

    def explore(self) -> tuple[Policy, Exploration] | Trials | None:
        """How the actors collect the next round. None ends the run."""
        return None

    def learn(self, replay: Replay, steps: int) -> Metrics:
        """While the actors work, learn from the `steps` that have reached the replay so far."""
        return {}

    def review(self, replay: Replay) -> Metrics:
        """Learn from the round that has just ended, which is `replay.newest()`."""
        return {}

    def rank(self, outcomes: list[Outcome]) -> Metrics:
        """In place of `review`, for a round of `Trials`."""
        return {}

    @abstractmethod
    def policy(self) -> Policy:
        """A copy of the current policy."""
