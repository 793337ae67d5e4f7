"""Behaviour cloning: regression onto every demonstrated action, good or bad."""

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.methods.imitation.demos import shown_episodes
from rl_robot.methods.imitation.regression import fresh_policy, imitate
from rl_robot.methods.interface import Method, Stages
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.problems.problem import Problem
from rl_robot.replay.experience import Replay
from rl_robot.tasks.observation import IN_CUP


class BehaviourCloning(Method):
    preparation_stages = 1

    def __init__(self, settings: Settings, problem: Problem, random: np.random.Generator) -> None:
        super().__init__(settings, problem, random)
        self._episodes = shown_episodes(settings, self.rig)

    def prepare(self, replay: Replay) -> Stages:
        observations = np.concatenate([each.observations[:-1] for each in self._episodes])
        actions = np.concatenate([each.actions for each in self._episodes])
        counts = observations[:, IN_CUP] == 0  # the controller brakes by itself after that
        start = fresh_policy(observations[counts], self.settings.learner.actor_layers, self.random)
        updates = self.settings.imitation.updates
        self._policy, error = imitate(
            start, observations[counts], actions[counts], updates, self.random
        )
        yield "cloning", {"action_error": error}

    def policy(self) -> MlpPolicy:
        return self._policy
