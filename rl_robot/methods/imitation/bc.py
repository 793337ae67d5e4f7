"""Behaviour cloning: regression onto every demonstrated action, good or bad."""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.state import entries
from rl_robot.methods.imitation.demos import demo_episodes
from rl_robot.methods.imitation.regression import fresh_policy, imitate
from rl_robot.methods.interface import Method, Stages
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.replay.experience import Replay
from rl_robot.tasks.rig import Rig


class BehaviourCloning(Method):
    saved = entries(policy="_policy")
    preparation_stages = 1

    def setup(self) -> None:
        self._episodes = demo_episodes(self.settings, self.rig)

    def prepare(self, replay: Replay) -> Stages:
        observations = np.concatenate([each.observations[:-1] for each in self._episodes])
        actions = np.concatenate([each.actions for each in self._episodes])
        counts = ~is_carried(self.rig, observations)  # for then the controller brakes by itself
        samples, updates = (observations[counts], actions[counts]), self.settings.imitation.updates
        start = fresh_policy(*samples, self.settings.learner.actor_layers, self.random)
        self._policy, error = imitate(start, *samples, updates, self.random)
        yield "cloning", {"action_error": error}

    def policy(self) -> MlpPolicy:
        return self._policy


def is_carried(rig: Rig, observations: Array) -> Array:
    """Where the tracker has the ball lying on the tool, at exactly the tool's velocity."""
    distances = np.linalg.norm(observations[:, rig.entries["ball_offset"]], axis=1)
    is_moving = observations[:, rig.entries["ball_velocity"]].any(axis=1)
    return np.asarray(~is_moving & (distances < 2 * rig.settings.rig.ball_radius))
