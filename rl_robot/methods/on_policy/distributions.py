"""A batch of distributions over actions. Each method gives one number for each of the batch."""

import math
from typing import NamedTuple, Self

from torch import Tensor

from rl_robot.methods.parts.gaussian import Gaussian

HALF_LOG_TAU = math.log(math.tau) / 2


class Categorical(NamedTuple):
    """What is drawn is a one-hot row."""

    log_chances: Tensor

    def log_probability(self, drawn: Tensor) -> Tensor:
        return (self.log_chances * drawn).sum(dim=1)

    def entropy(self) -> Tensor:
        return -self.log_probability(self.log_chances.exp())

    def divergence(self, other: Self) -> Tensor:
        """Kullback and Leibler's, of `other` from this one."""
        return (self.log_chances.exp() * (self.log_chances - other.log_chances)).sum(dim=1)


class Normal(Gaussian):
    """Of an action before its tanh, which cancels in every ratio and divergence."""

    def log_probability(self, drawn: Tensor) -> Tensor:
        distance = (drawn - self.mean) / self.log_std.exp()
        return -(distance.square() / 2 + (self.log_std + HALF_LOG_TAU)).sum(dim=1)

    def entropy(self) -> Tensor:
        return (self.log_std + (HALF_LOG_TAU + 0.5)).sum(dim=1)


Distribution = Categorical | Normal
