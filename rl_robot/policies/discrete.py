"""A policy that picks one of a set of actions."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.policies.interface import Act, ArrayFields
from rl_robot.policies.mlp import MlpPolicy


@dataclass(frozen=True, eq=False)
class DiscretePolicy(ArrayFields):
    """The network scores each choice: by one number, or by logits over the returns in `support`."""

    network: MlpPolicy
    choices: Array  # (choices, action size)
    support: Array  # (atoms,); a single entry for plain scores

    kind: ClassVar[str] = "discrete"

    def __post_init__(self) -> None:
        has_shapes = (self.choices.ndim, self.support.ndim) == (2, 1)
        if not has_shapes or self.network.sizes[-1] != len(self.choices) * len(self.support):
            raise ValueError("its network does not fit its actions")

    @property
    def observation_size(self) -> int:
        return self.network.observation_size

    @property
    def action_size(self) -> int:
        return int(self.choices.shape[1])

    def scores(self, observations: Array) -> Array:
        outputs = self.network.outputs(observations)
        if len(self.support) == 1:
            return outputs
        logits = outputs.reshape(*outputs.shape[:-1], len(self.choices), -1)
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return np.asarray(odds @ self.support / odds.sum(axis=-1))

    def act(self, observations: Array) -> Array:
        scores = self.scores(observations)
        # Scores that are not finite give such an action, and not the first choice: the arm brakes.
        return np.asarray(self.choices[scores.argmax(axis=-1)] + 0 * scores[..., :1])

    def start(self) -> Act:
        return self.act


def nearest_choices(choices: Array, actions: Array) -> Array:
    """The number of the choice that each of (steps, action size) actions is, or is nearest to."""
    return np.asarray(np.square(actions[:, None] - choices).sum(axis=2).argmin(axis=1))
