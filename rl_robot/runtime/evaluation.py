"""How good a policy is, and when that is good enough."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from rl_robot.core.state import Saveable, entries
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Outcome
from rl_robot.runtime.settings import TrainingSettings
from rl_robot.tasks.registry import with_released_names

HOPELESS_GAP = 0.21  # below the target success rate, at which an evaluation is cut short
AIMLESS_EPISODES = 10  # of an evaluation that has no target


@dataclass(frozen=True)
class Score:
    episodes: int
    mean_return: float
    success_rate: float
    limit_violations: int
    return_error: float = 0.0  # the standard error of the mean

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Score":
        count = len(outcomes)
        _, returns, successes, violations = zip(*outcomes, strict=True)
        mean = statistics.fmean(returns)
        error = math.sqrt(sum((each - mean) ** 2 for each in returns) / max(count - 1, 1) / count)
        return cls(count, mean, sum(successes) / count, int(sum(violations)), error)

    def figures(self, problem: Problem) -> dict[str, float]:
        """Those that mean something on this task."""
        figures = {"episodes": self.episodes, "mean_return": self.mean_return}
        if problem.rig is None:
            return figures | {"return_error": self.return_error}
        figures |= {"success_rate": self.success_rate, "limit_violations": self.limit_violations}
        return with_released_names(problem.rig.settings.task, figures)


class SuccessGoal(Saveable):
    """An arm task's: a success rate, on fresh episodes."""

    saved = entries(record="_record")
    exists, repeats_episodes = True, False

    def __init__(self, settings: TrainingSettings) -> None:
        self._record = -math.inf, -math.inf
        self._target = settings.target_catch_rate
        self.first_part = math.ceil(settings.evaluation_episodes / 5)

    def is_met(self, score: Score) -> bool:
        return score.success_rate >= self._target and score.limit_violations == 0

    def is_hopeless(self, score: Score) -> bool:
        return score.success_rate < self._target - HOPELESS_GAP

    def is_best(self, score: Score) -> bool:
        """Of all so far: by Wilson's lower bound at one standard error, which discounts luck."""
        count, rate = score.episodes, score.success_rate
        bound = (count * rate + 0.5 - math.sqrt(count * rate * (1 - rate) + 0.25)) / (count + 1)
        merit = bound, score.mean_return
        is_best, self._record = merit > self._record, max(merit, self._record)
        return is_best


class ReturnGoal(Saveable):
    """A mean return, passed by a standard error."""

    saved = entries(record="_record")

    def __init__(self, settings: TrainingSettings, problem: Problem) -> None:
        target = problem.target_return if settings.target_return is None else settings.target_return
        self.exists, self._target = target is not None, math.inf if target is None else target
        self._record = -math.inf
        # Ranking is surer on the same episodes, but hard ones would put a target out of reach.
        self.repeats_episodes = not self.exists
        self.first_part = min(AIMLESS_EPISODES, settings.evaluation_episodes)

    def is_met(self, score: Score) -> bool:
        return score.mean_return - score.return_error >= self._target

    def is_hopeless(self, score: Score) -> bool:
        return score.mean_return + score.return_error < self._target

    def is_best(self, score: Score) -> bool:
        """A later policy has learned more, so it wins unless an earlier one was clearly better."""
        is_best = score.mean_return >= self._record
        self._record = max(self._record, score.mean_return - score.return_error)
        return is_best
