"""The trainer: hands out jobs, updates the method, keeps the best policy and ends the run."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import asdict
from typing import Literal, NamedTuple

from rl_robot.core.experience import Outcome, Replay
from rl_robot.core.methods import METHODS
from rl_robot.core.seeds import Stream, episode_seeds, random_stream
from rl_robot.core.settings import Settings
from rl_robot.methods.interface import Method, Metrics
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.robots.rig import Rig
from rl_robot.runtime.actor import Actors, Job
from rl_robot.runtime.evaluation import Score

EVALUATION_PARTS = 5
HOPELESS_GAP = 0.21  # below the target catch rate, at which an evaluation is cut short


class Progress(NamedTuple):
    """A finished piece of work."""

    phase: Literal["preparation", "exploration", "evaluation", "robot"]
    activity: str
    done: int
    total: int
    metrics: Metrics

    @property
    def milestone(self) -> str:
        """A line for a log. Empty for routine work."""
        if self.phase == "exploration" or not self.metrics:
            return ""
        figures = (
            f"{name.replace('_', ' ')} {round(value, 3)}" for name, value in self.metrics.items()
        )
        return f"{self.activity}: {', '.join(figures)}"


class Training(ABC):
    """A run's state, as its folder records it."""

    def __init__(self, settings: Settings, rig: Rig) -> None:
        self.settings, self.rig, self.status = settings, rig, "running"
        self.steps = self.episodes = self.evaluation_steps = 0
        self.best: tuple[Policy, Score] | None = None

    @abstractmethod
    def run(self) -> Iterator[Progress]:
        """Train, pausing after each piece of work. At the end, `status` says how it went."""


class Trainer(Training):
    """Knows no transport, no clock and no file."""

    def __init__(self, settings: Settings, rig: Rig, actors: Actors, replay: Replay) -> None:
        super().__init__(settings, rig)
        method_class = pkgutil.resolve_name(f"rl_robot.methods.{METHODS[settings.method].location}")
        self.method: Method = method_class(
            settings, rig, random_stream(settings.seed, Stream.METHOD)
        )
        self.has_learned = False
        self._settings, self._actors, self._replay = settings.training, actors, replay
        self._episode_steps = settings.episode_steps
        cap = settings.training.steps
        self._budget = settings.training.patience if cap is None else cap
        self._exploration_seeds = random_stream(settings.seed, Stream.EXPLORATION)
        self._evaluation_seeds = random_stream(settings.seed, Stream.STOPPING)

    def run(self) -> Iterator[Progress]:
        stages = self.method.preparation_stages
        for stage, (activity, metrics) in enumerate(self.method.prepare(self._replay), start=1):
            yield Progress("preparation", activity, stage, stages, metrics)
        if stages or not self._budget:
            yield from self._evaluate()
        due = self._settings.evaluation_interval
        while not (self.has_learned or self._is_spent()):
            behaviour = self.method.explore()
            if behaviour is None:
                self.status = "finished"
                return
            yield self._explore(*behaviour)
            if self.steps >= due or self._is_spent():
                due = self.steps + self._settings.evaluation_interval
                yield from self._evaluate()
        is_capped = self._settings.steps is not None or self.episodes == self._settings.attempts
        self.status = "learned" if self.has_learned else "capped" if is_capped else "not learned"

    def _is_spent(self) -> bool:
        return self.steps >= self._budget or self.episodes == self._settings.attempts

    def _explore(self, policy: Policy, exploration: Exploration) -> Progress:
        left = self._budget - self.steps
        count = max(min(self._settings.round_episodes, left // self._episode_steps), 1)
        if self._settings.attempts:
            count = min(count, self._settings.attempts - self.episodes)
        seeds = episode_seeds(self._exploration_seeds, count)
        self._actors.submit(Job(policy, seeds, exploration, left))
        metrics = self.method.learn(self._replay, self.steps)
        outcomes = self._actors.collect()
        self.steps += sum(outcome.steps for outcome in outcomes)
        self.episodes += len(outcomes)
        metrics |= self.method.review(self._replay) | asdict(Score.of(outcomes))
        return Progress("exploration", "learning", self.steps, self._budget, metrics)

    def _evaluate(self) -> Iterator[Progress]:
        policy, wanted = self.method.policy(), self._settings.evaluation_episodes
        target, part = self._settings.target_catch_rate, -(-wanted // EVALUATION_PARTS)
        outcomes: list[Outcome] = []
        while True:
            seeds = episode_seeds(self._evaluation_seeds, min(part, wanted - len(outcomes)))
            self._actors.submit(Job(policy, seeds))
            outcomes += self._actors.collect()
            score = Score.of(outcomes)
            if len(outcomes) == wanted or score.catch_rate < target - HOPELESS_GAP:
                break
            yield Progress("evaluation", "evaluating", len(outcomes), wanted, {})
        self.evaluation_steps += sum(outcome.steps for outcome in outcomes)
        self.has_learned = score.catch_rate >= target and score.limit_violations == 0
        if self.has_learned or self.best is None or score.merit > self.best[1].merit:
            self.best = policy, score
        yield Progress(
            "evaluation",
            "evaluating",
            wanted,
            wanted,
            {"steps": self.steps, "attempts": self.episodes} | asdict(score),
        )
