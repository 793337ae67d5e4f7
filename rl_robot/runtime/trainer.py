"""The trainer: hands out jobs, updates the method, keeps the best policy and ends the run."""

import pkgutil
from collections.abc import Iterator
from dataclasses import asdict
from typing import Literal, NamedTuple

from rl_robot.core.experience import Outcome, Replay
from rl_robot.core.methods import METHODS
from rl_robot.core.seeds import Stream, episode_seeds, random_stream
from rl_robot.core.settings import Settings
from rl_robot.methods.interface import Method, Metrics
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.robots.rig import Rig
from rl_robot.runtime.actor import Actors, Job
from rl_robot.runtime.evaluation import Score

EVALUATION_PARTS = 5
HOPELESS_GAP = 0.21  # below the target catch rate, at which an evaluation is cut short


class Progress(NamedTuple):
    """A finished piece of work."""

    phase: Literal["preparation", "exploration", "evaluation"]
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


class Trainer:
    """Knows no transport, no clock and no file."""

    def __init__(self, settings: Settings, rig: Rig, actors: Actors, replay: Replay) -> None:
        method_class = pkgutil.resolve_name(METHODS[settings.method].location)
        self.method: Method = method_class(
            settings, rig, random_stream(settings.seed, Stream.METHOD)
        )
        self.steps = self.evaluation_steps = 0
        self.best: tuple[MlpPolicy, Score] | None = None
        self.has_learned = False
        self._settings, self._actors, self._replay = settings.training, actors, replay
        self._episode_steps = settings.episode_steps
        cap = settings.training.steps
        self._budget = settings.training.patience if cap is None else cap
        self._exploration_seeds = random_stream(settings.seed, Stream.EXPLORATION)
        self._evaluation_seeds = random_stream(settings.seed, Stream.STOPPING)

    def run(self) -> Iterator[Progress]:
        """Train, pausing after each piece of work."""
        stages = self.method.preparation_stages
        for stage, (activity, metrics) in enumerate(self.method.prepare(self._replay), start=1):
            yield Progress("preparation", activity, stage, stages, metrics)
        if stages or not self._budget:
            yield from self._evaluate()
        while not self.has_learned and self.steps < self._budget:
            due = min(self.steps + self._settings.evaluation_interval, self._budget)
            while self.steps < due:
                yield self._explore()
            yield from self._evaluate()

    def _explore(self) -> Progress:
        left = self._budget - self.steps
        count = max(min(self._settings.round_episodes, left // self._episode_steps), 1)
        seeds = episode_seeds(self._exploration_seeds, count)
        self._actors.submit(Job(self.method.policy(), seeds, self.method.exploration(), left))
        metrics = self.method.learn(self._replay, self.steps)
        outcomes = self._actors.collect()
        self.steps += sum(outcome.steps for outcome in outcomes)
        metrics |= asdict(Score.of(outcomes))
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
            "evaluation", "evaluating", wanted, wanted, {"steps": self.steps} | asdict(score)
        )
