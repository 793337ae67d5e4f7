"""Learning values from replayed transitions, which actor-critic and Q-learning share."""

from abc import ABC, abstractmethod
from functools import cached_property

import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.state import entries
from rl_robot.methods.parts.device import as_array, as_tensor
from rl_robot.methods.parts.heads import DistributionHead, ValueHead
from rl_robot.methods.parts.learner import Learner
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.parts.optimiser import Optimiser
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.replay.experience import Batch

Bootstrap = tuple[Tensor, Tensor, Tensor]  # the Bellman target is returns + discounts * next values


class ValueLearner(Learner, ABC):
    """A subclass calls `use_critics`, and supplies the Q-values and the bootstrap target."""

    saved = entries("critics", "target_critics", "critic_optimiser")
    acting: Mlp  # the network whose weights make the policy

    @cached_property
    def head(self) -> ValueHead:
        return DistributionHead() if self.settings.distributional else ValueHead()

    def use_critics(self, critics: Mlp) -> None:
        if self.settings.distributional:
            critics.layer(-1).zero_()  # or chance mass on far atoms would drown the first values
        self.critics, self.target_critics = critics, critics.copy()
        self.critic_optimiser = Optimiser(self.settings.critic_learning_rate, critics, self.memory)

    def scale_values(self, factor: float) -> None:
        """Keep up with rewards that are scaled by this from now on. A distribution must relearn."""
        for critics in () if self.settings.distributional else (self.critics, self.target_critics):
            critics.layer(-1).mul_(factor)

    def update(self, batch: Batch, *, actor_too: bool = True) -> Array:
        """One step of learning. Returns each transition's error."""
        settings, features = self.settings, self.features(batch.observations)
        losses = self.critic_losses(features, batch)
        weighted = losses * as_tensor(batch.weights) if settings.prioritised else losses
        self.critic_optimiser.descend(weighted.mean())
        self.updates += 1
        if actor_too:
            self.update_actor(features.detach(), batch)
        if self.updates % settings.target_interval == 0:
            self.target_critics.soft_update(self.critics, settings.target_rate)
        return as_array(self.head.errors(losses.detach()[0]))

    def critic_losses(self, features: Tensor, batch: Batch) -> Tensor:
        """(members, batch)."""
        is_residual = self.settings.bellman_residual
        with torch.set_grad_enabled(is_residual):
            critics = self.critics if is_residual else self.target_critics
            target = self.bootstrap(critics, features, batch)
        return self.head.losses(self.q_values(features, batch.actions), *target)

    def bootstrap(self, critics: Mlp, features: Tensor, batch: Batch) -> Bootstrap:
        values, bonus = self.target_value(critics, self.features(batch.next_observations))
        returns, discounts = as_tensor(batch.returns), as_tensor(batch.discounts)
        return returns if bonus is None else returns.addcmul(discounts, bonus), discounts, values

    def min_of_two(self, outputs: Tensor) -> Tensor:
        """The lesser of twin critics, or of two drawn from an ensemble (Chen and others, 2021)."""
        if len(outputs) > 2:
            outputs = outputs[self.random.permutation(len(outputs))[:2].tolist()]
        return self.head.least(outputs) if len(outputs) > 1 else outputs[0]

    def update_actor(self, features: Tensor, batch: Batch) -> None:
        """Called after the critics' update."""

    def exploration(self) -> Exploration:
        """Its way of using action noise."""
        return Exploration.coloured("gaussian", self.settings)

    @abstractmethod
    def q_values(self, features: Tensor, actions: Array) -> Tensor:
        """The critics' (members, batch, width) outputs for these actions."""

    @abstractmethod
    def target_value(self, critics: Mlp, features: Tensor) -> tuple[Tensor, Tensor | None]:
        """The (batch, width) outputs to bootstrap from, and any (batch,) bonus on top."""

    @abstractmethod
    def policy(self, parameters: Array | None = None) -> Policy:
        """With these weights in place of the acting network's."""
