"""Behaviour cloning: regression onto every demonstrated action, good or bad."""

import numpy as np

from rl_robot.core.state import entries
from rl_robot.methods.imitation.demos import demo_episodes
from rl_robot.methods.imitation.regression import fresh_policy, imitate
from rl_robot.methods.interface import Method, Stages
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.replay.experience import Replay
from rl_robot.tasks.observation import IN_CUP


class BehaviourCloning(Method):
    saved = entries(policy="_policy")
    preparation_stages = 1

    def setup(self) -> None:
        self._episodes = demo_episodes(self.settings, self.rig)

    def prepare(self, replay: Replay) -> Stages:
        observations = np.concatenate([each.observations[:-1] for each in self._episodes])
        actions = np.concatenate([each.actions for each in self._episodes])
        counts = observations[:, IN_CUP] == 0  # the controller brakes by itself after that
        samples, updates = (observations[counts], actions[counts]), self.settings.imitation.updates
        start = fresh_policy(*samples, self.settings.learner.actor_layers, self.random)
        self._policy, error = imitate(start, *samples, updates, self.random)
        yield "cloning", {"action_error": error}

    def policy(self) -> MlpPolicy:
        return self._policy
