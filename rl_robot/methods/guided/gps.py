"""Guided policy search (Levine and Koltun, 2013). The comments' steps are its Algorithm 1."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.optimize
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.state import ListOf, entries
from rl_robot.methods.guided.guides import Guide, linearise_policy, normal_log_density
from rl_robot.methods.guided.teacher import episodes_of, training_conditions
from rl_robot.methods.imitation.demos import load_demos
from rl_robot.methods.imitation.regression import fresh_policy, imitate
from rl_robot.methods.interface import Method, Metrics, Stages
from rl_robot.methods.parts.device import as_array, as_tensor, use_device
from rl_robot.methods.parts.networks import Mlp
from rl_robot.planning.ilqr import Plan, Tether, optimise
from rl_robot.planning.planner import plan_motion
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.replay.experience import Episode, Replay

REGULARISER_RANGE = (1e-6, 1e-2)  # the paper's; it moves in factors of ten
ACTIVE_SAMPLES = 256  # the newest, which the objective uses beside the first guide's
ADAPTING_ITERATIONS = 5


class Samples(NamedTuple):
    source: MlpPolicy | tuple[Array, ...]  # a policy with noise, or the arrays of a `Guide`
    episodes: list[Episode]


class GuidedPolicySearch(Method):
    saved = entries("plan", "samples", "best", "best_return", "noise_std", "regulariser")
    preparation_stages = 2

    def setup(self) -> None:
        self.require_one_motion()
        use_device(self.settings.device)
        self._demos = [each.observations for each in load_demos(self.settings, self.rig)]
        self.regulariser, self.best_return = REGULARISER_RANGE[1], -math.inf
        self.samples: list[Samples] = ListOf(Samples, episodes=ListOf(Episode))
        self.plan = Plan(np.empty((0, 0)), np.empty((0, 0)), np.empty((0, 0, 0)))

    def prepare(self, replay: Replay) -> Stages:
        settings, searches = self.settings, self.settings.guided.searches
        self.plan, success_rate = plan_motion(self.rig, searches, self.random, self._demos)
        yield "planning", {"plan_success_rate": success_rate}
        # Steps 1 to 4: sample the guiding distribution, and start at the samples' likeliest policy.
        guide = Guide.of(self.rig, self.plan, settings.gps.temperature)
        self._add_guiding_samples(guide, settings.gps.guiding_episodes)
        observations, actions, _, is_live = self._stacked(self.samples[0].episodes)
        observations, actions = observations[is_live], actions[is_live]
        start = fresh_policy(observations, actions, settings.learner.actor_layers, self.random)
        self.best, error = imitate(
            start, observations, actions, settings.imitation.updates, self.random
        )
        self.noise_std = float((self.best.act(observations) - actions).std())
        yield "imitating", {"action_error": error}

    def explore(self) -> tuple[MlpPolicy, Exploration]:
        # Steps 6 and 7.
        self._candidate = self._maximise_objective() if len(self.samples) > 1 else self.best
        return self._candidate, Exploration("gaussian", self.noise_std)

    def review(self, replay: Replay) -> Metrics:
        # Steps 8 to 17: keep the candidate only if its own samples are better.
        episodes = replay.newest()
        self.samples.append(Samples(self._candidate, episodes))
        mean_return = float(np.mean([episode.rewards.sum() for episode in episodes]))
        is_better = mean_return > self.best_return
        if is_better:
            self.best, self.best_return = self._candidate, mean_return
        factor = 0.1 if is_better else 10
        self.regulariser = float(np.clip(factor * self.regulariser, *REGULARISER_RANGE))
        if self.settings.gps.adaptive_episodes:
            self._add_guiding_samples(self._adapted_guide(), self.settings.gps.adaptive_episodes)
        while sum(len(episodes) for _, episodes in self.samples[2:]) > ACTIVE_SAMPLES:
            del self.samples[1]
        return {"is_better": float(is_better), "regulariser": self.regulariser}

    def policy(self) -> MlpPolicy:
        return self.best

    def _add_guiding_samples(self, guide: Guide, count: int) -> None:
        conditions = training_conditions(self.rig, self.random, count)
        rollouts = guide.sample(self.rig, conditions, self.random)
        self.samples.append(Samples(tuple(guide), episodes_of(self.rig, rollouts, count)))

    def _log_densities(self, samples: Samples, observations: Array, actions: Array) -> Array:
        """Under the source of `samples`."""
        if isinstance(source := samples.source, tuple):
            return Guide(*source).log_densities(self.rig, observations, actions)
        return np.asarray(normal_log_density(actions - source.act(observations), self.noise_std))

    def _adapted_guide(self) -> Guide:
        """The optimiser's answer to the cost less the policy's log-likelihood."""
        plan, temperature = self.plan, self.settings.gps.temperature
        steps, firsts = len(plan.actions), self.samples[0].episodes
        visited = [each.observations[: steps + 1] for each in firsts if len(each.actions) >= steps]
        law = linearise_policy(self.best, np.stack(visited, axis=1), self.rig.state_size)
        tether = Tether(law, self.noise_std / math.sqrt(temperature))
        adapted = optimise(self.rig, plan.states[0], plan, ADAPTING_ITERATIONS, tether)
        return Guide.of(self.rig, adapted, temperature, tether)

    def _stacked(self, episodes: list[Episode]) -> tuple[Array, Array, Array, Array]:
        """Observations, actions, rewards and whether it still runs, by plan step and episode."""
        steps = len(self.plan.actions)
        lengths = np.array([len(each.actions) for each in episodes])
        rows = np.minimum(np.arange(steps)[:, None], lengths - 1).T
        observations, actions, rewards = (
            np.stack([getattr(each, name)[at] for each, at in zip(episodes, rows, strict=True)], 1)
            for name in ("observations", "actions", "rewards")
        )
        is_live = np.arange(steps)[:, None] < lengths
        rewards *= is_live
        rewards[-1] += [each.rewards[steps:].sum() for each in episodes]  # after the plan has ended
        return observations, actions, rewards, is_live

    def _maximise_objective(self) -> MlpPolicy:
        episodes = [episode for _, drawn in self.samples for episode in drawn]
        observations, actions, rewards, is_live = self._stacked(episodes)
        # Samples count as drawn from the mixture of all their sources.
        fused = np.logaddexp.reduce(
            [
                (self._log_densities(each, observations, actions) * is_live).cumsum(axis=0)
                + math.log(len(each.episodes) / len(episodes))
                for each in self.samples
            ]
        )
        best = self.best
        inputs = as_tensor((observations - best.mean) * best.scale).flatten(0, 1)
        taken, live, sampled, paid = map(as_tensor, (actions, is_live, fused, rewards))

        def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            network = Mlp(best.sizes.tolist(), as_tensor(parameters)[None])
            errors = taken - network(inputs)[0].tanh().view_as(taken)
            log_weights = (normal_log_density(errors, self.noise_std) * live).cumsum(0) - sampled
            loss = -objective(log_weights, paid, self.regulariser)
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
