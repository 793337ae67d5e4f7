"""The trainer: hands out jobs, updates the method, keeps the best policy and ends the run."""

import math
import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from rl_robot.config.settings import Settings
from rl_robot.core.seeds import Stream, episode_seeds, random_stream
from rl_robot.core.state import Saveable, entries
from rl_robot.methods.interface import Method, Metrics
from rl_robot.methods.registry import find_method
from rl_robot.methods.trials import Trials
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Outcome, Replay
from rl_robot.runtime.actor import Actors, Job
from rl_robot.runtime.evaluation import ReturnGoal, Score, SuccessGoal
from rl_robot.tasks.registry import RELEASED_NAMES


class Progress(NamedTuple):
    """A finished piece of work."""

    phase: Literal["preparation", "exploration", "evaluation", "robot"]
    activity: str
    done: int
    total: int
    metrics: Metrics
    is_settled: bool = False  # whether a checkpoint may be made now

    @property
    def milestone(self) -> str:
        """A line for a log. Empty for routine work."""
        if self.phase == "exploration" or not self.metrics:
            return ""
        figures = (
            f"{name.replace('_', ' ')} {round(value, 3)}"
            for name, value in self.metrics.items()
            if name not in RELEASED_NAMES.values()
        )
        return f"{self.activity}: {', '.join(figures)}"


def make_method(settings: Settings, problem: Problem) -> Method:
    kind: type[Method] = pkgutil.resolve_name(find_method(settings.method).location)
    return kind(settings, problem, random_stream(settings.seed, Stream.METHOD))


class Trainer(Saveable):
    """Knows no transport, no clock and no file. Its `steps` count repeated actions too."""

    saved = entries("method", "steps", "episodes", "evaluation_steps", "has_learned", goal="_goal")
    saved |= entries(is_prepared="_is_prepared", least_round="_least_round")
    saved |= entries(next_evaluation="_due", last_evaluation="_evaluated_at")
    saved |= entries(episode_length="_usual_length", exploration_seeds="_exploration_seeds")
    saved |= entries(evaluation_seeds="_evaluation_seeds")
    has_checkpoints = True

    def __init__(
        self, settings: Settings, problem: Problem, actors: Actors, replay: Replay
    ) -> None:
        self.settings, self.problem, self.status = settings, problem, "running"
        self.steps = self.episodes = self.evaluation_steps = 0
        self.best: tuple[Policy, Score] | None = None
        self.method = make_method(settings, problem)
        self.has_learned = False
        training = settings.training
        self.actors, self.replay = actors, replay
        self._goal = SuccessGoal(training) if problem.rig else ReturnGoal(training, problem)
        self._is_prepared, self._due, self._evaluated_at = False, training.evaluation_interval, -1
        self._least_round = 1  # steps
        self._usual_length = float(problem.episode_steps)  # of the last round's episodes
        self._exploration_seeds = random_stream(settings.seed, Stream.EXPLORATION)
        self._evaluation_seeds = random_stream(settings.seed, Stream.STOPPING)

    def run(self) -> Iterator[Progress]:
        """Train, pausing after each piece of work. At the end, `status` says how it went.

        What comes next follows from the attributes alone, so that a checkpoint can go on.
        """
        if not self._is_prepared:
            yield from self._prepare()
        while not self.has_learned:
            if self._is_evaluation_due():
                yield from self._evaluate()
            elif self._is_spent():
                break
            elif (work := self._next_round()) is None:
                self.status = "finished"
                return
            else:
                yield from self._try(work) if isinstance(work, Trials) else self._explore(*work)
        is_capped = self.settings.training.steps is not None or self._is_out_of_attempts()
        ran_out = "capped" if is_capped or not self._goal.exists else "not learned"
        self.status = "learned" if self.has_learned else ran_out

    def _prepare(self) -> Iterator[Progress]:
        method, stages = self.method, self.method.preparation_stages
        for stage, (activity, metrics) in enumerate(method.prepare(self.replay), start=1):
            yield Progress(
                "preparation", activity, stage, stages, metrics, method.resumes_preparing
            )
        self._is_prepared, self._due = True, 0 if stages else self._due

    def _next_round(self) -> tuple[Policy, Exploration] | Trials | None:
        return self.method.explore()

    def _is_evaluation_due(self) -> bool:
        return self.steps >= self._due or (self._is_spent() and self._evaluated_at < self.steps)

    @property
    def _budget(self) -> int:
        training = self.settings.training
        return training.patience if training.steps is None else training.steps

    @property
    def _actions_left(self) -> int:
        return (self._budget - self.steps) // self.problem.action_repeat

    def _is_spent(self) -> bool:
        return self._actions_left < self._least_round or self._is_out_of_attempts()

    def _is_out_of_attempts(self) -> bool:
        return self.episodes >= (self.settings.training.attempts or math.inf)

    def _round_size(self) -> int:
        """Never so many episodes that they could pass a cap."""
        settings, count = self.settings.training, self.settings.training.round_episodes
        if settings.round_steps:
            count = math.ceil(
                settings.round_steps / self.problem.action_repeat / self._usual_length
            )
        count = min(count, self._actions_left // self.problem.episode_steps)
        if settings.attempts:
            count = min(count, settings.attempts - self.episodes)
        return max(count, 1)

    def _explore(self, policy: Policy, exploration: Exploration) -> Iterator[Progress]:
        seeds, metrics = episode_seeds(self._exploration_seeds, self._round_size()), Metrics()
        left = self._actions_left
        limit = min(left, self.settings.training.exploring_steps or left)
        self.actors.submit(Job(policy, seeds, exploration, limit))
        if self.settings.training.overlap:
            metrics |= self.method.learn(self.replay, self.steps)
        outcomes = self._collect()
        self._usual_length = sum(outcome.steps for outcome in outcomes) / len(outcomes)
        metrics |= self.method.review(self.replay)
        if not self.settings.training.overlap:
            metrics |= self.method.learn(self.replay, self.steps)
        metrics |= Score.of(outcomes).figures(self.problem)
        yield Progress("exploration", "learning", self.steps, self._budget, metrics, True)

    def _try(self, trials: Trials) -> Iterator[Progress]:
        """Near the cap, episodes are cut short. With less than a step each, the run ends."""
        limit = self._actions_left // len(trials.seeds)
        if not limit:
            self._least_round = len(trials.seeds)
            yield Progress("exploration", "searching", self.steps, self._budget, {})
            return
        self.actors.submit(replace(trials, step_limit=limit))
        outcomes = self._collect()
        metrics = Score.of(outcomes).figures(self.problem) | self.method.rank(outcomes)
        yield Progress("exploration", "searching", self.steps, self._budget, metrics, True)

    def _evaluate(self) -> Iterator[Progress]:
        policy = self.method.policy()
        wanted = self.settings.training.evaluation_episodes
        goal = self._goal
        if goal.repeats_episodes:
            self._evaluation_seeds = random_stream(self.settings.seed, Stream.STOPPING)
        outcomes: list[Outcome] = []
        while True:
            count = min(goal.first_part, wanted - len(outcomes))
            self.actors.submit(Job(policy, episode_seeds(self._evaluation_seeds, count)))
            outcomes += self.actors.collect()
            score = Score.of(outcomes)
            if len(outcomes) == wanted or goal.is_hopeless(score):
                break
            yield Progress("evaluation", "evaluating", len(outcomes), wanted, {})
        self.evaluation_steps += self._steps_of(outcomes)
        self._evaluated_at = self.steps
        self._due = self.steps + self.settings.training.evaluation_interval
        self.has_learned = goal.is_met(score)
        if goal.is_best(score) or self.has_learned or self.best is None:
            self.best = policy, score
        figures = {"steps": self.steps, "attempts": self.episodes} | score.figures(self.problem)
        yield Progress("evaluation", "evaluating", wanted, wanted, figures, True)

    def _collect(self) -> list[Outcome]:
        outcomes = self.actors.collect()
        self.steps += self._steps_of(outcomes)
        self.episodes += len(outcomes)
        return outcomes

    def _steps_of(self, outcomes: list[Outcome]) -> int:
        return self.problem.action_repeat * sum(outcome.steps for outcome in outcomes)
