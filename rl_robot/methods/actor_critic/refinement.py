"""Improve a good policy, which a young critic's gradient would undo if followed freely."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from rl_robot.config.settings import Settings
from rl_robot.methods.actor_critic.method import CRITIC_HEAD_START
from rl_robot.methods.actor_critic.td3 import Td3
from rl_robot.methods.interface import Metrics
from rl_robot.methods.parts.device import as_tensor
from rl_robot.methods.parts.off_policy import OffPolicy, replay_updates
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.interface import Policy
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Batch, Episode, Replay


class AnchoredTd3(Td3):
    """The actor stays near the replayed actions, as in TD3+BC (Fujimoto and Gu, 2021)."""

    def actor_loss(self, features: Tensor, batch: Batch) -> Tensor:
        actions = self.actor(features)[0].tanh()
        distance = (actions - as_tensor(batch.actions)).square().mean()
        return self.settings.anchor_weight * distance - self.values(features, actions).mean()


class Refinement(OffPolicy):
    def __init__(
        self,
        settings: Settings,
        problem: Problem,
        random: np.random.Generator,
        start: MlpPolicy,
        demos: list[Episode],
    ) -> None:
        self._start, self._episodes = start, demos
        super().__init__(settings, problem, random)

    def make_learner(self) -> AnchoredTd3:
        learner = AnchoredTd3(*self.continuous_sizes(), self.settings.learner, self.random)
        learner.adopt(self._start)
        learner.actor_optimiser.learning_rate = self.settings.guided.actor_learning_rate
        return learner

    def demonstrations(self) -> list[Episode]:
        return self._episodes

    def end_warm_up(self, sources: Sequence[Replay]) -> None:
        """The policy brought its normaliser."""

    def updates_actor(self) -> bool:
        return self.learner.updates >= CRITIC_HEAD_START and self.settings.guided.critic_gradients

    def explore(self) -> tuple[Policy, Exploration]:
        return self.explorer.explore(self.settings.learner.epsilon_steps)


class RobotRefinement(Refinement):
    """Real steps are too few to pace updates by, so each call makes a fixed number."""

    def learn(self, replay: Replay, steps: int) -> Metrics:
        due = self.settings.robot.critic_updates + max(CRITIC_HEAD_START - self.learner.updates, 0)
        return replay_updates([replay, *self.demos], due, self.settings, self.update)
