"""A stochastic actor and a critic of states, which keep their meaning as the scales change."""

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.state import entries
from rl_robot.methods.on_policy.rollout import Rollout
from rl_robot.methods.parts.device import as_array, as_tensor
from rl_robot.methods.parts.distributions import Categorical, Gaussian
from rl_robot.methods.parts.learner import Learner, NeuralPolicy
from rl_robot.methods.parts.moments import Moments
from rl_robot.methods.parts.optimiser import Optimiser
from rl_robot.methods.settings import LearnerSettings
from rl_robot.policies.discrete import DiscretePolicy, nearest_choices
from rl_robot.policies.exploration import LOG_STD_RANGE
from rl_robot.policies.recurrent import RecurrentPolicy
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Episode, with_history

FIRST_OUTPUT_SCALE = 0.01  # so that the first policy favours no action
RETURN_HORIZON = 10_000  # steps
LEAST_RETURN_STD = 1e-3
Distribution = Categorical | Gaussian


class StochasticLearner(Learner):
    """A Gaussian's log standard deviations are the actor's last biases, alike in every state."""

    saved = entries("actor", "critic", "critic_optimiser", "observation_moments", "return_moments")

    def __init__(
        self, problem: Problem, settings: LearnerSettings, random: np.random.Generator
    ) -> None:
        super().__init__(problem.observation_size, problem.action_size, settings, random)
        count = problem.action_count
        self.choices = problem.action_choices(settings.action_levels) if count else None
        self.actor = self.acting_network(settings.actor_layers, count or 2 * self.action_size)
        last = self.actor.layer(-1)[0].mul_(FIRST_OUTPUT_SCALE)
        if not count:
            std = np.clip(settings.exploration_noise, *np.exp(LOG_STD_RANGE))
            last[:-1, self.action_size :], last[-1, self.action_size :] = 0, float(np.log(std))
        self.critic = self.critic_network(self.feature_size)
        self.critic.layer(-1).zero_()
        self.critic_optimiser = Optimiser(settings.critic_learning_rate, self.critic, self.memory)
        self.observation_moments = Moments(problem.observation_size, problem.least_std)
        self.return_moments = Moments(1, LEAST_RETURN_STD, RETURN_HORIZON)

    def distribution(self, features: Tensor, *, twice_differentiable: bool = False) -> Distribution:
        actor = self.actor
        outputs = (
            actor.layer_by_layer(features, actor.weights)
            if twice_differentiable
            else actor(features)
        )
        return self._distribution_of(outputs.squeeze(0), actor.weights)

    def _distribution_of(self, outputs: Tensor, parameters: Tensor) -> Distribution:
        if self.choices is not None:
            return Categorical(outputs.log_softmax(dim=1))
        size = self.action_size
        return Gaussian(outputs[:, :size], parameters[:1, -size:].clamp(*LOG_STD_RANGE))

    def policy(self) -> NeuralPolicy:
        network = self.export(self.actor.sizes, self.actor.parameters(), self.action_size)
        if self.choices is None:
            return self.with_memory(network)
        return self.with_memory(DiscretePolicy(network, self.choices, np.ones(1, np.float32)))

    def rollout(self, episode: Episode, acted: NeuralPolicy, discount: float) -> Rollout:
        """Of an episode that was collected with `acted`, which may be older than the actor."""
        windows = with_history(episode.observations, self.settings.memory_steps)
        drawn = episode.drawn
        inputs = windows[:-1]
        if isinstance(acted, RecurrentPolicy):
            inputs, acted = acted.features(inputs.reshape(-1, *acted.window_mean.shape)), acted.head
        if isinstance(acted, DiscretePolicy):
            chosen = nearest_choices(acted.choices, episode.actions)
            drawn, acted = np.eye(len(acted.choices), dtype=np.float32)[chosen], acted.network
        then = self._distribution_of(
            as_tensor(acted.outputs(inputs)), as_tensor(acted.parameters[None])
        )
        continues = np.arange(len(drawn)) < len(drawn) - 1
        return Rollout(
            windows[:-1],
            windows[1:],
            episode.actions,
            drawn,
            as_array(then.log_probability(as_tensor(drawn))),
            episode.rewards,
            discount * (continues | (not episode.is_terminated)),
            continues,
        )

    def values(self, observations: Array) -> Array:
        with torch.no_grad():
            outputs = as_array(self.critic(self.features(observations))).ravel()
        return np.asarray(outputs * self.return_moments.std + self.return_moments.mean)

    def fit_values(self, observations: Array, returns: Array, epochs: int) -> float:
        """Also trains any memory. Returns the last mean squared error, in standardised units."""
        self._rescale_values(returns)
        wanted = self.return_moments.standardise(returns)
        for rows in self.batches(len(returns), epochs):
            outputs = self.critic(self.features(observations[rows])).view(-1)
            loss = torch.nn.functional.mse_loss(outputs, as_tensor(wanted[rows]))
            self.critic_optimiser.descend(loss)
        return float(as_array(loss))

    def batches(self, count: int, epochs: int = 1) -> list[Array]:
        """The numbers of the rows in each shuffled batch."""
        parts = max(round(count / self.settings.batch_size), 1)
        orders = (self.random.permutation(count) for _ in range(epochs))
        return [rows for order in orders for rows in np.array_split(order, parts)]

    def update_normaliser(self, observations: Array) -> None:
        """Update the normaliser, and change the first layers so that no output changes."""
        moments, size = self.observation_moments, len(self.observation_moments.mean)
        is_first, mean, std = not moments.count, moments.mean, moments.std
        moments.add(observations[:, -size:])
        normaliser = np.array([moments.mean, 1 / moments.std], np.float32)
        self.mean, self.scale = np.tile(normaliser, self.settings.memory_steps)
        if is_first:  # the first weights were drawn for normalised inputs
            return
        shift = as_tensor((moments.mean - mean) / std)
        stretch = as_tensor(moments.std / std)
        layers = [self.actor.layer(0)[0], self.critic.layer(0)[0]]
        for layer in [*layers, self.memory.flat[: size + 1]] if self.memory else layers:
            layer[-1] += shift @ layer[:size]
            layer[:size] *= stretch[:, None]

    def _rescale_values(self, returns: Array) -> None:
        """Likewise for the critic's last layer (van Hasselt and others, 2016)."""
        moments, layer = self.return_moments, self.critic.layer(-1)[0]
        is_first, mean, std = not moments.count, moments.mean, moments.std
        moments.add(returns[:, None])
        if not is_first:
            layer *= as_tensor(std / moments.std)
            layer[-1] += as_tensor((mean - moments.mean) / moments.std)
