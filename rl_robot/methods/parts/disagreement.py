"""A bonus where an ensemble of models disagrees about what happens (Pathak and others, 2019)."""

import torch

from rl_robot.core.arrays import Array
from rl_robot.core.state import Saveable, entries
from rl_robot.methods.parts.device import as_array, as_tensor
from rl_robot.methods.parts.learner import Learner
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.parts.optimiser import Optimiser

MEMBERS, LAYERS, LEARNING_RATE = 4, (64, 64), 1e-3


class Disagreement(Saveable):
    saved = entries(models="_models", optimiser="_optimiser")

    def __init__(self, learner: Learner) -> None:
        size, self._learner = len(learner.mean), learner
        sizes = [size + learner.action_size, *LAYERS, size]
        self._models = Mlp.initialise(sizes, MEMBERS, learner.random)
        self._optimiser = Optimiser(LEARNING_RATE, self._models)

    def learn(self, observations: Array, actions: Array, next_observations: Array) -> Array:
        """One update. Returns each transition's bonus, `disagreement_bonus` on average."""
        before, after = map(self._learner.normalise, (observations, next_observations))
        changes = self._models(torch.cat([before, as_tensor(actions)], dim=1))
        self._optimiser.descend((changes - (after - before)).square().mean())
        std = changes.detach().var(dim=0).mean(dim=1).sqrt()
        return self._learner.settings.disagreement_bonus * as_array(std / (std.mean() + 1e-8))
