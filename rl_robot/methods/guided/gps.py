"""Guided policy search (Levine and Koltun, 2013). The comments' steps are its Algorithm 1."""

import math
from dataclasses import replace

import numpy as np
import scipy.optimize
from torch import Tensor

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.methods.guided.guides import (
    Guide,
    NoisyPolicy,
    linearise_policy,
    standard_log_density,
)
from rl_robot.methods.guided.teacher import Teacher, episodes_of
from rl_robot.methods.imitation.demos import shown_motions
from rl_robot.methods.imitation.regression import fresh_policy, imitate
from rl_robot.methods.interface import Method, Metrics, Stages
from rl_robot.methods.parts.device import as_array, as_tensor, use_device
from rl_robot.methods.parts.networks import Mlp
from rl_robot.planning.ilqr import Tether, optimise
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Episode, Replay
from rl_robot.robots.action_map import ACTIONS

REGULARISER_RANGE = (1e-6, 1e-2)  # the paper's; it moves in factors of ten
ACTIVE_SAMPLES = 256  # the newest, which the objective uses beside the first guide's
ADAPTING_ITERATIONS = 5


class GuidedPolicySearch(Method):
    preparation_stages = 2

    def __init__(self, settings: Settings, problem: Problem, random: np.random.Generator) -> None:
        super().__init__(settings, problem, random)
        use_device(settings.device)
        self._shown = [each.observations for each in shown_motions(settings, self.rig)]
        self._regulariser, self._best_return = REGULARISER_RANGE[1], -math.inf
        self._samples: list[tuple[Guide | NoisyPolicy, list[Episode]]] = []

    def prepare(self, replay: Replay) -> Stages:
        settings = self.settings
        self._teacher = Teacher(self.rig, settings.guided.swings, self.random, self._shown)
        yield "planning", {"plan_catch_rate": self._teacher.catch_rate}
        # Steps 1 to 4: sample the guiding distribution, and start at the samples' likeliest policy.
        guide = Guide.of(self.rig, self._teacher.plan, settings.gps.temperature)
        self._add_guiding_samples(guide, settings.gps.guiding_episodes)
        observations, actions, _, is_live = self._stacked(self._samples[0][1])
        observations, actions = observations[is_live], actions[is_live]
        start = fresh_policy(observations, settings.learner.actor_layers, self.random)
        self._best, error = imitate(
            start, observations, actions, settings.imitation.updates, self.random
        )
        self._spread = float((self._best.act(observations) - actions).std())
        self._candidate = self._best
        yield "imitating", {"action_error": error}

    def explore(self) -> tuple[MlpPolicy, Exploration]:
        if len(self._samples) > 1:
            self._candidate = self._maximise_objective()  # steps 6 and 7
        return self._candidate, Exploration("gaussian", self._spread)

    def review(self, replay: Replay) -> Metrics:
        # Steps 8 to 17: keep the candidate only if its own samples are better.
        episodes = replay.newest()
        self._samples.append((NoisyPolicy(self._candidate, self._spread), episodes))
        mean_return = float(np.mean([episode.rewards.sum() for episode in episodes]))
        is_better = mean_return > self._best_return
        if is_better:
            self._best, self._best_return = self._candidate, mean_return
        factor = 0.1 if is_better else 10
        self._regulariser = float(np.clip(factor * self._regulariser, *REGULARISER_RANGE))
        if self.settings.gps.adaptive_episodes:
            self._add_guiding_samples(self._adapted_guide(), self.settings.gps.adaptive_episodes)
        while sum(len(episodes) for _, episodes in self._samples[2:]) > ACTIVE_SAMPLES:
            del self._samples[1]
        return {"is_better": float(is_better), "regulariser": self._regulariser}

    def policy(self) -> MlpPolicy:
        return self._best

    def _add_guiding_samples(self, guide: Guide, count: int) -> None:
        rollouts = guide.sample(self.rig, self._teacher.conditions(count), self.random)
        self._samples.append((guide, episodes_of(self.rig.settings, rollouts, count)))

    def _adapted_guide(self) -> Guide:
        """The optimiser's answer to the cost less the policy's log-likelihood."""
        plan, temperature = self._teacher.plan, self.settings.gps.temperature
        steps, firsts = len(plan.actions), self._samples[0][1]
        seen = [each.observations[: steps + 1] for each in firsts if len(each.actions) >= steps]
        law = linearise_policy(self._best, np.stack(seen, axis=1))
        tether = Tether(law, self._spread / math.sqrt(temperature))
        adapted = optimise(self.rig, plan.states[0], plan, ADAPTING_ITERATIONS, tether)
        return Guide.of(self.rig, adapted, temperature, tether)

    def _stacked(self, episodes: list[Episode]) -> tuple[Array, Array, Array, Array]:
        """Observations, actions, rewards and whether it still runs, by plan step and episode."""
        steps = len(self._teacher.plan.actions)
        lengths = np.array([len(each.actions) for each in episodes])
        rows = np.minimum(np.arange(steps)[:, None], lengths - 1).T
        observations, actions, rewards = (
            np.stack([getattr(each, name)[at] for each, at in zip(episodes, rows, strict=True)], 1)
            for name in ("observations", "actions", "rewards")
        )
        is_live = np.arange(steps)[:, None] < lengths
        rewards *= is_live
        rewards[-1] += [each.rewards[steps:].sum() for each in episodes]  # gravity does the rest
        return observations, actions, rewards, is_live

    def _maximise_objective(self) -> MlpPolicy:
        episodes = [episode for _, drawn in self._samples for episode in drawn]
        observations, actions, rewards, is_live = self._stacked(episodes)
        # Samples count as drawn from the mixture of all their sources.
        fused = np.logaddexp.reduce(
            [
                (source.log_densities(observations, actions) * is_live).cumsum(axis=0)
                + math.log(len(drawn) / len(episodes))
                for source, drawn in self._samples
            ]
        )
        best = self._best
        inputs = as_tensor((observations - best.mean) * best.scale).flatten(0, 1)
        taken, live, sampled, paid = map(as_tensor, (actions, is_live, fused, rewards))

        def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            network = Mlp(best.sizes.tolist(), as_tensor(parameters)[None])
            errors = (taken - network(inputs)[0].tanh().view_as(taken)) / self._spread
            densities = standard_log_density(errors) - ACTIONS * math.log(self._spread)
            log_weights = (densities * live).cumsum(0) - sampled
            loss = -objective(log_weights, paid, self._regulariser)
            return float(as_array(loss)), as_array(network.gradient(loss)[0]).astype(float)

        # The objective is flat where every sample is unlikely, so start where good ones are likely.
        returns = rewards.sum(axis=0)
        is_good = is_live & (returns >= np.quantile(returns, 0.25))
        updates = self.settings.imitation.updates // 4
        start = imitate(best, observations[is_good], actions[is_good], updates, self.random)[0]
        options = {"maxfun": self.settings.gps.iterations}
        found = scipy.optimize.minimize(
            loss_and_gradient, start.parameters, jac=True, method="L-BFGS-B", options=options
        )
        return replace(best, parameters=found.x.astype(np.float32))


def objective(log_weights: Tensor, rewards: Tensor, regulariser: float) -> Tensor:
    """The paper's equation 2, of (steps, samples) tensors.

    The regulariser keeps some samples likely, which the normalised weights alone would not.
    """
    expected = (log_weights.softmax(dim=1) * rewards).sum()
    return expected + regulariser * log_weights.logsumexp(dim=1).sum()
