"""On-policy learning: estimate a round's advantages, improve the actor, and fit the critic."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.state import ListOf, State, check_lengths, entries
from rl_robot.methods.interface import Method, Metrics
from rl_robot.methods.on_policy.learner import StochasticLearner
from rl_robot.methods.on_policy.rollout import Rollout, advantages_of
from rl_robot.methods.parts.device import as_array, as_tensor, use_device
from rl_robot.methods.parts.disagreement import Disagreement
from rl_robot.methods.parts.moments import Moments
from rl_robot.methods.parts.optimiser import Optimiser
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.replay.experience import Replay

LARGEST_GRADIENT = 0.5
ADVANTAGE_HORIZON = 500  # steps, since one episode alone cannot say whether it was a good one


class ActorBatch(NamedTuple):
    """What the actor learns from, one row for each step."""

    features: Tensor
    drawn: Tensor
    log_probabilities: Tensor  # under the actor as it is before the update
    advantages: Tensor


class OnPolicy(Method):
    """REINFORCE (Williams, 1992) and A2C (Mnih and others, 2016), which differ in `trace_decay`.

    A subclass has its own way to `improve` the actor.
    """

    saved = entries(
        "learner", "optimiser", "advantage_moments", rollouts="_waiting", curiosity="_curiosity"
    )

    def setup(self) -> None:
        settings, problem, random = self.settings, self.problem, self.random
        shared = settings.learner
        if problem.action_count and (shared.exploration != "gaussian" or shared.noise_correlation):
            key = "noise_correlation" if shared.noise_correlation else "exploration"
            raise InputError(
                f"learner.{key}: {getattr(shared, key)} does not go with {settings.method} "
                "on discrete actions; leave it out."
            )
        use_device(settings.device)
        self.learner = learner = StochasticLearner(problem, shared, random)
        self.optimiser = Optimiser(
            shared.actor_learning_rate, learner.actor, largest_norm=LARGEST_GRADIENT
        )
        self._acting = learner.policy()
        self._waiting: list[Rollout] = ListOf(Rollout)
        horizon = ADVANTAGE_HORIZON * settings.on_policy.asynchronous
        self.advantage_moments = Moments(1, 1e-8, horizon)
        self._curiosity = Disagreement(learner) if shared.disagreement_bonus else None

    def improve(self, batch: ActorBatch) -> None:
        self.optimiser.descend(-self.objective(batch))

    def explore(self) -> tuple[Policy, Exploration]:
        self._acting = self.learner.policy()
        return self._acting, Exploration.coloured("own", self.settings.learner)

    def review(self, replay: Replay) -> Metrics:
        """The round waits for `learn`, which with `training.overlap` runs during the next one."""
        discount = self.settings.reward.discount
        episodes = [self.learner.rollout(each, self._acting, discount) for each in replay.newest()]
        is_asynchronous = self.settings.on_policy.asynchronous
        self._waiting = episodes if is_asynchronous else [Rollout.join(episodes)]
        return {}

    def learn(self, replay: Replay, steps: int) -> Metrics:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return {}
        self.learner.update_normaliser(np.vstack([each.observations for each in waiting]))
        # Adam's steps are as long for one episode as for a round, so many must be shorter.
        self.optimiser.learning_rate = self.settings.learner.actor_learning_rate / len(waiting)
        return {"critic_error": float(np.mean([self.update(each) for each in waiting]))}

    def update(self, rollout: Rollout) -> float:
        """Returns the critic's error."""
        learner = self.learner
        if self._curiosity:
            steps = rollout.observations, rollout.actions, rollout.next_observations
            rewards = rollout.rewards.copy()
            for rows in learner.batches(len(rewards)):
                rewards[rows] += self._curiosity.learn(*(each[rows] for each in steps))
            rollout = rollout._replace(rewards=rewards)
        with torch.no_grad():
            features, drawn = learner.features(rollout.observations), as_tensor(rollout.drawn)
            log_probabilities = learner.distribution(features).log_probability(drawn)
        advantages, returns = self.estimate(rollout, as_array(log_probabilities))
        self.advantage_moments.add(advantages[:, None])
        standard = self.advantage_moments.standardise(advantages)
        self.improve(ActorBatch(features, drawn, log_probabilities, as_tensor(standard)))
        learner.updates += 1
        epochs = self.settings.on_policy.critic_epochs
        return learner.fit_values(rollout.observations, returns, epochs)

    def estimate(self, rollout: Rollout, log_probabilities: Array) -> tuple[Array, Array]:
        """Advantages and returns. Actions that have since become less likely count for less."""
        values = self.learner.values(rollout.observations)
        next_values = self.learner.values(rollout.next_observations)
        advantages = advantages_of(
            errors=rollout.rewards + rollout.discounts * next_values - values,
            decays=self.settings.on_policy.trace_decay * rollout.discounts * rollout.continues,
            weights=np.exp(np.minimum(log_probabilities - rollout.log_probabilities, 0)),
        )
        return advantages, values + advantages

    def objective(self, batch: ActorBatch) -> Tensor:
        """What the actor climbs. Its first gradient is the policy gradient."""
        now = self.learner.distribution(batch.features)
        weight = self.settings.on_policy.entropy_weight
        ratios = (now.log_probability(batch.drawn) - batch.log_probabilities).exp()
        gain = self.surrogate(ratios, batch.advantages).mean()
        return gain + weight * now.entropy().mean() if weight else gain

    def surrogate(self, ratios: Tensor, advantages: Tensor) -> Tensor:
        """The objective for each action, given its probability ratio."""
        return ratios * advantages

    def policy(self) -> Policy:
        return self.learner.policy()

    def load_state(self, state: State) -> None:
        super().load_state(state)
        for rollout in self._waiting:
            check_lengths("rollouts", *map(len, rollout))
