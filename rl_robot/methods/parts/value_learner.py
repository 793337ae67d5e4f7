"""Learning values from replayed transitions, which actor-critic and Q-learning share."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.methods.parts.device import as_array, as_tensor
from rl_robot.methods.parts.heads import DistributionHead, ValueHead
from rl_robot.methods.parts.learner import Learner
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.parts.optimiser import Optimiser
from rl_robot.methods.settings import LearnerSettings
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.replay.experience import Batch


class ValueLearner(Learner, ABC):
    """A subclass calls `use_critics`, and says what a transition and its future are worth."""

    acting: Mlp  # the network whose weights make the policy

    def __init__(
        self, observation_size: int, settings: LearnerSettings, random: np.random.Generator
    ) -> None:
        super().__init__(observation_size, settings, random)
        self.head = DistributionHead() if settings.distributional else ValueHead()

    def use_critics(self, critics: Mlp) -> None:
        if self.settings.distributional:
            critics.last_layer().zero_()  # or chance mass on far atoms would drown the first values
        self.critics, self.target_critics = critics, critics.copy()
        self.critic_optimiser = Optimiser(self.settings.critic_learning_rate, critics, self.memory)

    def scale_values(self, factor: float) -> None:
        """Keep up with rewards that are scaled by this from now on. A distribution must relearn."""
        for critics in () if self.settings.distributional else (self.critics, self.target_critics):
            critics.last_layer().mul_(factor)

    def update(self, batch: Batch, *, actor_too: bool = True) -> Array:
        """One step of learning. Returns each transition's error."""
        settings, seen = self.settings, self.features(batch.observations)
        losses = self.critic_losses(seen, batch)
        weighted = losses * as_tensor(batch.weights) if settings.prioritised else losses
        self.critic_optimiser.descend(weighted.mean())
        self.updates += 1
        if actor_too:
            self.update_actor(seen.detach(), batch)
        if self.updates % settings.target_interval == 0:
            self.target_critics.follow(self.critics, settings.target_rate)
        return as_array(self.head.errors(losses.detach()[0]))

    def critic_losses(self, seen: Tensor, batch: Batch) -> Tensor:
        """(members, batch)."""
        is_residual = self.settings.bellman_residual
        with torch.set_grad_enabled(is_residual):
            critics = self.critics if is_residual else self.target_critics
            returns, discounts, future = self.bootstrap(critics, seen, batch)
        return self.head.losses(self.judge(seen, batch.actions), returns, discounts, future)

    def bootstrap(self, critics: Mlp, seen: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The Bellman target: returns + discounts * future."""
        future, bonus = self.future(critics, self.features(batch.next_observations))
        returns, discounts = as_tensor(batch.returns), as_tensor(batch.discounts)
        return returns if bonus is None else returns.addcmul(discounts, bonus), discounts, future

    def pessimistic(self, outputs: Tensor) -> Tensor:
        """The lesser of twin critics, or of two drawn from an ensemble (Chen and others, 2021)."""
        if len(outputs) > 2:
            outputs = outputs[self.random.permutation(len(outputs))[:2].tolist()]
        return self.head.least(outputs) if len(outputs) > 1 else outputs[0]

    def update_actor(self, seen: Tensor, batch: Batch) -> None:
        """Called after the critics' update."""

    def exploration(self) -> Exploration:
        """Its way of using action noise."""
        return Exploration.coloured("gaussian", self.settings)

    @abstractmethod
    def judge(self, seen: Tensor, actions: Array) -> Tensor:
        """The critics' (members, batch, width) outputs for what was done."""

    @abstractmethod
    def future(self, critics: Mlp, seen: Tensor) -> tuple[Tensor, Tensor | None]:
        """The (batch, width) outputs to bootstrap from, and any (batch,) bonus on top."""

    @abstractmethod
    def policy(self, parameters: Array | None = None) -> Policy:
        """With these weights in place of the acting network's."""
