"""Deep Q-learning (Mnih and others, 2015). Its settings make it Rainbow, or DRQN."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.methods.parts.device import as_tensor
from rl_robot.methods.parts.learner import NeuralPolicy
from rl_robot.methods.parts.networks import Mlp
from rl_robot.methods.parts.off_policy import OffPolicy
from rl_robot.methods.parts.value_learner import ValueLearner
from rl_robot.policies.discrete import DiscretePolicy, nearest_choices


@dataclass(eq=False)
class Dqn(ValueLearner):
    """Each critic scores all the choices at once. The first of them acts."""

    choices: Array  # (choices, action size)

    def __post_init__(self) -> None:
        super().__post_init__()
        settings, count = self.settings, len(self.choices)
        # Dueling (Wang and others, 2016): Q is the last stream, plus the others less their mean.
        self._dueling = np.hstack([np.eye(count) - 1 / count, np.ones((count, 1))]).astype("f")
        outputs = (count + settings.dueling) * self.head.width
        self.acting = self.acting_network(settings.critic_layers, outputs, settings.critics)
        self.use_critics(self.acting)

    def scores(self, critics: Mlp, features: Tensor) -> Tensor:
        """(members, batch, choices, width)."""
        streams = torch.unflatten(critics(features), 2, (-1, self.head.width))
        return as_tensor(self._dueling) @ streams if self.settings.dueling else streams

    def q_values(self, features: Tensor, actions: Array) -> Tensor:
        chosen = as_tensor(nearest_choices(self.choices, actions)).long()
        return _pick(self.scores(self.critics, features), chosen)

    def target_value(self, critics: Mlp, features: Tensor) -> tuple[Tensor, None]:
        scores = self.scores(critics, features)
        with torch.no_grad():
            deciding = self.scores(self.critics, features) if self.settings.double else scores
            best = self.head.mean(deciding).mean(dim=0).argmax(dim=1)
        return self.min_of_two(_pick(scores, best)), None

    def policy(self, parameters: Array | None = None) -> NeuralPolicy:
        parameters = self.acting.parameters() if parameters is None else parameters
        sizes = self.acting.sizes.copy()
        if self.settings.dueling:  # which is linear, so the last layer can take it in
            start = len(parameters) - (sizes[-2] + 1) * sizes[-1]
            last = self._dueling @ parameters[start:].reshape(sizes[-2] + 1, -1, self.head.width)
            parameters, sizes[-1] = np.append(parameters[:start], last), last[0].size
        network = self.export(sizes, parameters, 1)
        return self.with_memory(DiscretePolicy(network, self.choices, self.head.support))


def _pick(scores: Tensor, choices: Tensor) -> Tensor:
    index = choices[None, :, None, None].expand(len(scores), -1, 1, scores.shape[3])
    return scores.gather(2, index).squeeze(2)


class DqnMethod(OffPolicy):
    def make_learner(self) -> Dqn:
        problem, settings = self.problem, self.settings.learner
        choices = problem.action_choices(settings.action_levels)
        return Dqn(problem.observation_size, problem.action_size, settings, self.random, choices)
