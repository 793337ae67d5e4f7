"""What every neural learner shares: the normaliser, the memory, and their export in a policy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.state import Saveable, entries
from rl_robot.methods.parts.device import as_array, as_tensor, normal
from rl_robot.methods.parts.networks import Memory, Mlp, NoisyMlp
from rl_robot.methods.settings import LearnerSettings
from rl_robot.policies.discrete import DiscretePolicy
from rl_robot.policies.mlp import MlpPolicy, fit_normaliser
from rl_robot.policies.recurrent import RecurrentPolicy

NeuralPolicy = MlpPolicy | DiscretePolicy | RecurrentPolicy


@dataclass(eq=False)
class Learner(Saveable):
    """With a memory, its observations are rows of `with_history`."""

    observation_size: int
    action_size: int
    settings: LearnerSettings
    random: np.random.Generator

    saved = entries("updates", "mean", "scale", "memory")

    def __post_init__(self) -> None:
        settings, size, self.updates = self.settings, self.observation_size, 0
        self.memory, self.feature_size = None, size
        if settings.memory_steps > 1:
            self.memory = Memory(size, settings.memory_size, self.random)
            self.feature_size += settings.memory_size
        self.mean = np.zeros(size * settings.memory_steps, np.float32)
        self.scale = np.ones_like(self.mean)

    def fit_normaliser(self, observations: Array, least_std: Array | float) -> None:
        """Call once, before learning: the networks depend on it from then on."""
        steps = self.settings.memory_steps
        newest = observations.reshape(len(observations), steps, -1)[:, -1]
        self.mean, self.scale = np.tile(fit_normaliser(newest, least_std), steps)

    def normalise(self, observations: Array) -> Tensor:
        return as_tensor((observations - self.mean) * self.scale)

    def features(self, observations: Array) -> Tensor:
        """What the networks take in."""
        inputs = self.normalise(observations)
        return self.memory(inputs) if self.memory else inputs

    def noise(self, like: Tensor) -> Tensor:
        return normal(like.shape, self.random)

    def acting_network(self, layers: Sequence[int], outputs: int, members: int = 1) -> Mlp:
        """One that a policy can run, so not normalised. It is noisy if that is how it explores."""
        network = Mlp.initialise([self.feature_size, *layers, outputs], members, self.random)
        return NoisyMlp(network, self.random) if self.settings.exploration == "noisy" else network

    def critic_network(self, inputs: int, outputs: int = 1, members: int = 1) -> Mlp:
        sizes = [inputs, *self.settings.critic_layers, outputs]
        return Mlp.initialise(sizes, members, self.random, normalised=self.settings.layer_norm)

    def export(self, sizes: Array, parameters: Array, action_size: int) -> MlpPolicy:
        """A network on features, as a policy or as its part. Pass the whole to `with_memory`."""
        if self.memory is None:
            return MlpPolicy(sizes, parameters, self.mean, self.scale, action_size)
        ones = np.ones(self.feature_size, np.float32)
        return MlpPolicy(sizes, parameters, 0 * ones, ones, action_size)

    def with_memory(self, head: MlpPolicy | DiscretePolicy) -> NeuralPolicy:
        if self.memory is None:
            return head
        size = self.observation_size
        from_input, from_state = np.split(as_array(self.memory.flat).copy(), [size + 1])
        mean, scale = self.mean.reshape(-1, size), self.scale.reshape(-1, size)
        return RecurrentPolicy(head, from_input, from_state, mean, scale)
