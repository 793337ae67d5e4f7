"""The policies that a search chooses among, each as one vector."""

from dataclasses import replace

import numpy as np

from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.policies.discrete import DiscretePolicy
from rl_robot.policies.interface import Policy
from rl_robot.policies.mlp import MlpPolicy, initial_parameters
from rl_robot.policies.primitive import PrimitivePolicy
from rl_robot.problems.problem import Problem


class NetworkSpace:
    """Without hidden layers, the network is a linear policy."""

    def __init__(self, problem: Problem, layers: list[int]) -> None:
        outputs = problem.action_count or problem.action_size
        self.sizes = np.array([problem.observation_size, *layers, outputs], np.int64)
        self._choices = problem.action_choices(0) if problem.action_count else None

    def start(self, random: np.random.Generator) -> Array:
        """Random features, and outputs of zero."""
        vector = initial_parameters(self.sizes.tolist(), 1, random)[0]
        vector[-(self.sizes[-2] + 1) * self.sizes[-1] :] = 0
        return np.asarray(vector)

    def policy(self, vector: Array, normaliser: Array) -> Policy:
        mean, scale = normaliser
        network = MlpPolicy(self.sizes, vector, mean, scale, int(self.sizes[-1]))
        if self._choices is None:
            return network
        return DiscretePolicy(network, self._choices, np.zeros(1, np.float32))


class PrimitiveSpace:
    """The weights of a primitive that lasts the whole episode, and is drawn back to home."""

    def __init__(self, blank: PrimitivePolicy) -> None:
        self.blank = blank

    def start(self, random: np.random.Generator) -> Array:
        return np.zeros(self.blank.weights.size, np.float32)

    def policy(self, vector: Array, normaliser: Array) -> Policy:
        return replace(self.blank, weights=vector.reshape(self.blank.weights.shape).astype(float))


Space = NetworkSpace | PrimitiveSpace


def make_space(settings: Settings, problem: Problem) -> Space:
    kind = settings.search.policy
    if kind != "primitive":
        return NetworkSpace(problem, settings.search.layers if kind == "network" else [])
    if problem.rig is None:
        raise InputError("search.policy: primitive does not go with env; choose network or linear.")
    spacing = settings.power.basis_spacing
    return PrimitiveSpace(PrimitivePolicy.blank(problem.rig, problem.episode_steps, spacing))
