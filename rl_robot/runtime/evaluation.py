"""How good a policy is."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from rl_robot.core.experience import Outcome
from rl_robot.core.seeds import Stream, episode_seeds, random_stream
from rl_robot.policies.interface import Policy
from rl_robot.robots.rig import Rig
from rl_robot.runtime.actor import Actor, Job
from rl_robot.tasks.environment import BallInCup


@dataclass(frozen=True)
class Score:
    episodes: int
    mean_return: float
    catch_rate: float
    limit_violations: int

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Score":
        count = len(outcomes)
        _, returns, catches, violations = map(sum, zip(*outcomes, strict=True))
        return cls(count, returns / count, catches / count, int(violations))

    @property
    def merit(self) -> tuple[float, float]:
        """For ranking: Wilson's lower bound at one standard error, which discounts luck."""
        count, rate = self.episodes, self.catch_rate
        bound = (count * rate + 0.5 - math.sqrt(count * rate * (1 - rate) + 0.25)) / (count + 1)
        return bound, self.mean_return


def evaluate(policy: Policy, rig: Rig, episodes: int, seed: int) -> Score:
    """Run a policy in PyBullet, on episodes that no training run has seen."""
    job = Job(policy, episode_seeds(random_stream(seed, Stream.TEST), episodes))
    with closing(BallInCup(rig)) as environment:
        actor = Actor(environment)
        return Score.of([actor.run(job, each).outcome for each in job.seeds])
