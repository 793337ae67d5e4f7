"""Implicit Q-learning (Kostrikov, Nair and Levine, 2022): clone what the critic finds good."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.state import entries
from rl_robot.methods.actor_critic.learner import ActorCritic, q_outputs
from rl_robot.methods.imitation.demos import demo_episodes
from rl_robot.methods.imitation.regression import HUBER_WIDTH, cosine_decay
from rl_robot.methods.imitation.settings import ImitationSettings
from rl_robot.methods.interface import Method, Stages
from rl_robot.methods.parts.device import as_tensor, use_device
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.parts.off_policy import SAMPLE_SIZE, replay_updates
from rl_robot.methods.parts.optimiser import Optimiser
from rl_robot.policies.interface import Policy
from rl_robot.replay.buffer import make_replay
from rl_robot.replay.experience import Batch, Replay

LARGEST_WEIGHT = 100.0
STAGE_UPDATES = 4000


@dataclass(eq=False)
class Iql(ActorCritic):
    """Its critics are never asked about an action that the data does not hold."""

    imitation: ImitationSettings

    saved = entries("value", "value_optimiser")

    def __post_init__(self) -> None:
        super().__post_init__()
        sizes = [self.observation_size, *self.settings.critic_layers, 1]
        self.value = Mlp.initialise(sizes, 1, self.random, normalised=True)
        self.value_optimiser = Optimiser(self.settings.critic_learning_rate, self.value)

    def target_value(self, critics: Mlp, features: Tensor) -> tuple[Tensor, None]:
        return self.value(features)[0], None

    def update_actor(self, features: Tensor, batch: Batch) -> None:
        value_loss, actor_loss = self.losses(features, as_tensor(batch.actions))
        self.value_optimiser.descend(value_loss)
        self.actor_optimiser.descend(actor_loss)

    def losses(self, observations: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Expectile regression for the value, and advantage-weighted regression for the actor."""
        with torch.no_grad():
            q_values = self.min_of_two(q_outputs(self.target_critics, observations, actions))[:, 0]
        advantages = q_values - self.value(observations).flatten()
        sides = (self.imitation.expectile - (advantages < 0).float()).abs()
        weights = (advantages.detach() / self.imitation.advantage_scale).exp()
        errors = torch.nn.functional.smooth_l1_loss(
            self.actor(observations)[0].tanh(), actions, reduction="none", beta=HUBER_WIDTH
        )
        actor_loss = (weights.clamp(max=LARGEST_WEIGHT) * errors.mean(1)).mean()
        return (sides * advantages.square()).mean(), actor_loss


class Offline(Method):
    saved = entries(learner="_learner", demos="_demos")
    resumes_preparing = True

    def setup(self) -> None:
        settings, problem, random = self.settings, self.problem, self.random
        use_device(settings.device)
        self.preparation_stages = math.ceil(settings.imitation.updates / STAGE_UPDATES)
        episodes = demo_episodes(settings, self.rig)
        returns = np.array([each.rewards.sum() for each in episodes])
        copies = copies_by_return(returns, settings.imitation.return_temperature)
        self._demos = make_replay(settings, [episodes[index] for index in copies], random)
        sizes = problem.observation_size, problem.action_size
        self._learner = Iql(*sizes, settings.learner, random, settings.imitation)

    def prepare(self, replay: Replay) -> Stages:
        learner, settings = self._learner, self.settings.learner
        if not learner.updates:
            observations = self._demos.sample(SAMPLE_SIZE).observations
            learner.fit_normaliser(observations, self.problem.least_std)
        updates = self.settings.imitation.updates

        def update(batch: Batch) -> Array:
            decay = cosine_decay(learner.updates / updates)
            learner.actor_optimiser.learning_rate = settings.actor_learning_rate * decay
            return learner.update(batch)

        while due := min(updates - learner.updates, STAGE_UPDATES):
            yield "learning offline", replay_updates([self._demos], due, self.settings, update)

    def policy(self) -> Policy:
        return self._learner.policy()


def copies_by_return(returns: Array, temperature: float) -> Array:
    """Episode numbers, each as often as a softmax of its return says (Hong and others, 2023).

    A failing episode soon has states of its own, where IQL alone finds nothing better to clone.
    """
    weights = np.exp((returns - returns.max()) / (temperature * max(np.ptp(returns), 1e-9)))
    return np.searchsorted(weights.cumsum(), np.arange(0.25, weights.sum(), 0.5))
