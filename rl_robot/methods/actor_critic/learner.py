"""What off-policy actor-critic learners share: twin critics, delayed targets and the normaliser."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.experience import Batch
from rl_robot.core.settings import LearnerSettings
from rl_robot.methods.networks import Mlp, Optimiser, as_tensor, use_one_thread
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.mlp import MlpPolicy, fit_normaliser


class ActorCritic(ABC):
    """Actions lie in [-1, 1]. A subclass gives the value of a next state and the actor's update."""

    outputs_per_action = 1

    def __init__(
        self,
        observation_size: int,
        action_size: int,
        settings: LearnerSettings,
        random: np.random.Generator,
    ) -> None:
        use_one_thread()
        self.settings, self.action_size, self.random = settings, action_size, random
        actor_sizes = [
            observation_size,
            *settings.actor_layers,
            self.outputs_per_action * action_size,
        ]
        critic_sizes = [observation_size + action_size, *settings.critic_layers, 1]
        self.actor = Mlp.initialise(actor_sizes, 1, random)
        self.critics = Mlp.initialise(critic_sizes, 2, random, normalised=True)
        self.target_critics = self.critics.copy()
        self.actor_optimiser = Optimiser(settings.actor_learning_rate, self.actor)
        self.critic_optimiser = Optimiser(settings.critic_learning_rate, self.critics)
        self.generator = torch.Generator().manual_seed(int(random.integers(2**63)))
        self.mean = np.zeros(observation_size, np.float32)
        self.scale = np.ones(observation_size, np.float32)
        self.updates = 0

    def fit_normaliser(self, observations: Array) -> None:
        """Call once, before learning: the networks depend on it from then on."""
        self.mean, self.scale = fit_normaliser(observations)

    def adopt(self, policy: MlpPolicy) -> None:
        """Start from a policy with the actor's layers, in place of `fit_normaliser`."""
        self.actor.flat[0] = as_tensor(policy.parameters)
        self.mean, self.scale = policy.mean, policy.scale

    def normalise(self, observations: Array) -> Tensor:
        return as_tensor((observations - self.mean) * self.scale)

    def update(self, batch: Batch, *, actor_too: bool = True) -> float:
        """One step of learning. Returns the critics' loss."""
        observations, actions = self.normalise(batch.observations), as_tensor(batch.actions)
        loss = self.critic_loss(observations, actions, self.bellman_targets(batch))
        self.critic_optimiser.descend(loss)
        self.updates += 1
        if actor_too:
            self.update_actor(observations, actions)
        self.target_critics.follow(self.critics, self.settings.target_rate)
        return loss.item()

    @torch.no_grad()
    def bellman_targets(self, batch: Batch) -> Tensor:
        values = self.next_values(self.normalise(batch.next_observations))
        return torch.addcmul(as_tensor(batch.returns), as_tensor(batch.discounts), values)

    def critic_loss(self, observations: Tensor, actions: Tensor, targets: Tensor) -> Tensor:
        return (q_values(self.critics, observations, actions) - targets).square().mean()

    def noise(self, like: Tensor) -> Tensor:
        return torch.randn(like.shape, generator=self.generator)

    def policy(self) -> MlpPolicy:
        sizes, parameters = np.array(self.actor.sizes), self.actor.flat[0].numpy().copy()
        return MlpPolicy(sizes, parameters, self.mean, self.scale, self.action_size)

    @abstractmethod
    def next_values(self, observations: Tensor) -> Tensor:
        """The (batch,) values to bootstrap from."""

    @abstractmethod
    def update_actor(self, observations: Tensor, replayed_actions: Tensor) -> None: ...

    def exploration(self) -> Exploration:
        settings = self.settings
        return Exploration("gaussian", settings.exploration_noise, settings.noise_correlation)


def q_values(critics: Mlp, observations: Tensor, actions: Tensor) -> Tensor:
    """(members, batch). Where the actions have a gradient, the critics are only their judges."""
    inputs = torch.cat([observations, actions], dim=1)
    return critics(inputs, frozen=actions.requires_grad).squeeze(2)
