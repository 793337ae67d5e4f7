"""An actor's side of a search."""

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.state_messages import decode_state
from rl_robot.methods.search.space import Space, make_space
from rl_robot.methods.search.state import Search
from rl_robot.methods.trials import OutOfStep, Trials
from rl_robot.policies.interface import Policy
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Outcome


class TrialRunner:
    """Runs any part of a generation, on one core."""

    def __init__(self, settings: Settings, problem: Problem) -> None:
        space = make_space(settings, problem)
        self._search = Search(settings, problem, space)
        self._repeats, self._episode_steps = settings.search.episodes, problem.episode_steps
        if problem.rig and settings.search.simulator == "model":
            from rl_robot.methods.search.on_model import ModelEpisodes  # loads the rig's kernels

            model = ModelEpisodes(problem.rig, space, settings.seed)
            self._simulator: ModelEpisodes | EnvironmentEpisodes = model
        else:
            self._simulator = EnvironmentEpisodes(problem, space)

    def run(self, trials: Trials) -> list[Outcome]:
        """Raises OutOfStep if it needs a snapshot that the trials lack."""
        self._catch_up(trials)
        if not trials.seeds:
            return []
        owners = (trials.first + np.arange(len(trials.seeds))) // self._repeats
        candidates = self._search.strategy.ask(range(owners[0], owners[-1] + 1))
        vectors, most = candidates[owners - owners[0]], self._episode_steps
        limit = min(trials.step_limit or most, most)
        return self._simulator.run(vectors, self._search.normaliser, trials.seeds, limit)

    def close(self) -> None:
        self._simulator.close()

    def _catch_up(self, trials: Trials) -> None:
        search, (mark, news) = self._search, trials.news
        if mark["generation"] == search.generation + 1:
            search.advance(news)
        if search.generation and search.mark() == mark:
            return
        if trials.snapshot is None:
            raise OutOfStep
        search.load_state(decode_state(trials.snapshot))
        if search.mark() != mark:
            raise RuntimeError(
                "This actor cannot repeat the trainer's search. Give both the same settings, "
                "the same versions of NumPy and cma, and the same kind of processor."
            )


class EnvironmentEpisodes:
    """In PyBullet, or on a Gymnasium task. Unlike an actor, it keeps nothing of a step."""

    def __init__(self, problem: Problem, space: Space) -> None:
        self._environment, self._space = problem.make_environment(), space

    def run(self, vectors: Array, normaliser: Array, seeds: list[int], limit: int) -> list[Outcome]:
        """An episode for each vector and its seed, of at most `limit` steps."""
        return [
            self._episode(self._space.policy(vector, normaliser), seed, limit)
            for vector, seed in zip(vectors, seeds, strict=True)
        ]

    def close(self) -> None:
        self._environment.close()

    def _episode(self, policy: Policy, seed: int, limit: int) -> Outcome:
        act, step = policy.start(), self._environment.step
        observation, info = self._environment.reset(seed=seed % 2**32)
        steps, total, terminated, truncated = 0, 0.0, False, False
        while not (terminated or truncated or steps == limit):
            observation, reward, terminated, truncated, info = step(act(observation))
            steps, total = steps + 1, total + float(reward)
        return Outcome(steps, total, bool(info.get("is_success")), info.get("limit_violations", 0))
