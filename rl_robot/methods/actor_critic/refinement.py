"""Improve a good policy, which a young critic's gradient would undo if followed freely."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from rl_robot.core.experience import Batch, Episode, Replay
from rl_robot.core.settings import Settings
from rl_robot.methods.actor_critic.learner import q_values
from rl_robot.methods.actor_critic.method import OffPolicy
from rl_robot.methods.actor_critic.td3 import Td3
from rl_robot.methods.interface import Metrics
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.robots.rig import Rig

CRITIC_HEAD_START = 2000  # updates before the actor follows it


class AnchoredTd3(Td3):
    """The actor stays near the replayed actions, as in TD3+BC (Fujimoto and Gu, 2021)."""

    def actor_loss(self, observations: Tensor, replayed_actions: Tensor) -> Tensor:
        actions = self.actor(observations)[0].tanh()
        distance = (actions - replayed_actions).square().mean()
        value = q_values(self.critics, observations, actions).mean()
        return self.settings.anchor_weight * distance - value


class Refinement(OffPolicy):
    learner_class = AnchoredTd3

    def __init__(
        self,
        settings: Settings,
        rig: Rig,
        random: np.random.Generator,
        start: MlpPolicy,
        shown: list[Episode],
    ) -> None:
        self._shown = shown
        super().__init__(settings, rig, random)
        self.learner.adopt(start)
        self.learner.actor_optimiser.learning_rate = settings.guided.actor_learning_rate

    def demonstrations(self) -> list[Episode]:
        return self._shown

    def end_warm_up(self, sources: Sequence[Replay]) -> None:
        """The policy brought its normaliser."""

    def update(self, batch: Batch) -> float:
        is_trusted = self.learner.updates >= CRITIC_HEAD_START
        return self.learner.update(
            batch, actor_too=is_trusted and self.settings.guided.critic_gradients
        )

    def explore(self) -> tuple[Policy, Exploration]:
        return self.policy(), self.learner.exploration()


class RobotRefinement(Refinement):
    """Real steps are too few to pace updates by, so each call makes a fixed number."""

    def learn(self, replay: Replay, steps: int) -> Metrics:
        due = self.settings.robot.critic_updates + max(CRITIC_HEAD_START - self.learner.updates, 0)
        return self.update_many([replay, *self.shown], due)
