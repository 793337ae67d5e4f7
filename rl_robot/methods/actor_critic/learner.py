"""What actor-critic learners share: an actor, and critics of an observation and an action."""

import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.state import entries
from rl_robot.methods.parts.device import as_tensor
from rl_robot.methods.parts.learner import NeuralPolicy
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.parts.optimiser import Optimiser
from rl_robot.methods.parts.value_learner import ValueLearner
from rl_robot.policies.mlp import MlpPolicy


class ActorCritic(ValueLearner):
    """Actions lie in [-1, 1]. A subclass supplies the bootstrap target and the actor's update."""

    saved = entries("actor", "actor_optimiser")
    outputs_per_action = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        settings, outputs = self.settings, self.outputs_per_action * self.action_size
        self.acting = self.actor = self.acting_network(settings.actor_layers, outputs)
        self.actor_optimiser = Optimiser(settings.actor_learning_rate, self.actor)
        inputs = self.feature_size + self.action_size
        self.use_critics(self.critic_network(inputs, self.head.width, settings.critics))

    def adopt(self, policy: MlpPolicy) -> None:
        """Start from a policy with the actor's layers, in place of `fit_normaliser`."""
        self.actor.flat[0] = as_tensor(policy.parameters)
        self.mean, self.scale = policy.mean, policy.scale

    def q_values(self, features: Tensor, actions: Array) -> Tensor:
        return q_outputs(self.critics, features, as_tensor(actions))

    def values(self, features: Tensor, actions: Tensor) -> Tensor:
        """(members, batch), with gradients for the actions alone."""
        return self.head.mean(self.critics(torch.cat([features, actions], dim=1), frozen=True))

    def policy(self, parameters: Array | None = None) -> NeuralPolicy:
        parameters = self.actor.parameters() if parameters is None else parameters
        return self.with_memory(self.export(self.actor.sizes, parameters, self.action_size))


def q_outputs(critics: Mlp, features: Tensor, actions: Tensor) -> Tensor:
    """(members, batch, width)."""
    return critics(torch.cat([features, actions], dim=1))
