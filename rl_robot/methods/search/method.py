"""The trainer's side of a search: it hands out generations, and decides when to start afresh."""

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.packing import Message
from rl_robot.core.state import entries
from rl_robot.core.state_messages import encode_state
from rl_robot.methods.interface import Method, Metrics
from rl_robot.methods.parts.moments import Moments
from rl_robot.methods.search.space import NetworkSpace, make_space
from rl_robot.methods.search.state import Search
from rl_robot.methods.trials import Trials
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.replay.experience import Outcome, Replay

LEAST_GAIN = 0.01  # of all that a start has gained, below which it has stalled
SUCCESS_PATIENCE = 5  # times as long for a start that has succeeded, since polishing is slow
AVERAGED_SHARE = 0.05  # of a start's generations, over which the policy is averaged


class SearchMethod(Method):
    """Trials return no observations, so now and then an ordinary round feeds the normaliser."""

    saved = entries("search", "news", "recommended", "fitness_curve", "has_succeeded")
    saved |= entries("observation_moments", "wants_observations")

    def setup(self) -> None:
        settings, problem = self.settings, self.problem
        if problem.rig and settings.search.simulator == "model":
            _check_model_rewards(settings)
        self._space = make_space(settings, problem)
        self.search = Search(settings, problem, self._space)
        self.search.advance({})
        self.news: dict[str, Array] = {}  # what the actors' copies have yet to hear
        self.observation_moments = Moments(problem.observation_size, problem.least_std)
        self.wants_observations = isinstance(self._space, NetworkSpace)
        self.fitness_curve: list[float] = []  # the mean of each generation since the last start
        self.has_succeeded = False  # likewise
        self.recommended = self.search.strategy.best()

    def explore(self) -> tuple[Policy, Exploration] | Trials:
        search, settings = self.search, self.settings.search
        if self.wants_observations:
            last = search.strategy.ask(range(settings.population - 1, settings.population))[0]
            return self._space.policy(last, search.normaliser), Exploration("none")
        group = search.strategy.group_size
        seeds = self.random.integers(2**63, size=(settings.population // group, settings.episodes))
        news, snapshot = Message(search.mark(), self.news), encode_state(search.state())
        return Trials(seeds.repeat(group, axis=0).ravel().tolist(), news, snapshot)

    def review(self, replay: Replay) -> Metrics:
        moments = self.observation_moments
        moments.add(np.vstack([episode.observations for episode in replay.newest()]))
        normaliser = np.array([moments.mean, 1 / moments.std], np.float32)
        self.search.normaliser = self.news["normaliser"] = normaliser
        self.wants_observations = False
        return {}

    def rank(self, outcomes: list[Outcome]) -> Metrics:
        search, settings = self.search, self.settings.search
        returns = np.array([outcome.total_reward for outcome in outcomes])
        fitness = _finite(returns.reshape(settings.population, -1).mean(axis=1))
        self.fitness_curve.append(float(fitness.mean()))
        self.has_succeeded |= sum(outcome.is_success for outcome in outcomes) > 1
        span = settings.restart_generations * (SUCCESS_PATIENCE if self.has_succeeded else 1)
        if has_stalled(self.fitness_curve, span):
            self.news, self.fitness_curve, self.has_succeeded = {}, [], False
        else:
            self.news = {"fitness": fitness}
        search.advance(self.news)
        strategy = search.strategy
        share = 1 / (1 + AVERAGED_SHARE * strategy.generation) if strategy.is_averaged else 1.0
        self.recommended = (1 - share) * self.recommended + share * strategy.best()
        # Ever more rarely, since a new normaliser changes what every candidate does.
        is_due = strategy.generation.bit_count() == 1
        self.wants_observations = is_due and isinstance(self._space, NetworkSpace)
        return {"best_fitness": float(fitness.max()), "restarts": search.starts - 1}

    def policy(self) -> Policy:
        return self._space.policy(self.recommended, self.search.normaliser)


def has_stalled(curve: list[float], span: int) -> bool:
    """Whether the last `span` generations have gained next to nothing on those before them."""
    if not span or len(curve) < 2 * span:
        return False
    before, now = np.reshape(curve[-2 * span :], (2, span)).mean(axis=1)
    return bool(now - before <= LEAST_GAIN * abs(now - curve[0]))


def _finite(fitness: Array) -> Array:
    """A candidate whose simulation blew up ties with the worst."""
    is_finite = np.isfinite(fitness)
    return np.where(is_finite, fitness, fitness[is_finite].min() if is_finite.any() else 0.0)


def _check_model_rewards(settings: Settings) -> None:
    extra = {f"extra.{name}": weight for name, weight in settings.reward.extra.items()}
    for name, weight in ({"shaping": settings.reward.shaping} | extra).items():
        if weight:
            raise InputError(
                f"reward.{name}: the compiled model does not pay this term. "
                "Set it to 0, or set search.simulator=pybullet."
            )
