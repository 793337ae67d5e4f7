"""Batches of distributions over actions. Each method gives one number for each of the batch."""

import math
from typing import NamedTuple, Self

import torch
from torch import Tensor

from rl_robot.methods.parts.networks import Mlp
from rl_robot.policies.exploration import LOG_STD_RANGE

HALF_LOG_TAU = math.log(math.tau) / 2


class Categorical(NamedTuple):
    """A sample is a one-hot row."""

    logits: Tensor  # normalised

    def log_probability(self, samples: Tensor) -> Tensor:
        return (self.logits * samples).sum(dim=1)

    def entropy(self) -> Tensor:
        return -self.log_probability(self.logits.exp())

    def kl_divergence(self, other: Self) -> Tensor:
        return (self.logits.exp() * (self.logits - other.logits)).sum(dim=1)


class Gaussian(NamedTuple):
    """Diagonal. It is of an action before its tanh, which cancels in every ratio and divergence."""

    mean: Tensor
    log_std: Tensor

    def sample(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self.mean, self.log_std.exp(), noise)

    def log_probability(self, samples: Tensor) -> Tensor:
        distance = (samples - self.mean) / self.log_std.exp()
        return -(distance.square() / 2 + (self.log_std + HALF_LOG_TAU)).sum(dim=1)

    def entropy(self) -> Tensor:
        return (self.log_std + (HALF_LOG_TAU + 0.5)).sum(dim=1)

    def kl_divergence(self, other: Self) -> Tensor:
        log_ratio = self.log_std - other.log_std
        distance = (self.mean - other.mean) / other.log_std.exp()
        return (((2 * log_ratio).exp() + distance.square() - 1) / 2 - log_ratio).sum(dim=1)


def gaussian_of(network: Mlp, inputs: Tensor) -> Gaussian:
    """From a network that gives the means, and then the log standard deviations."""
    mean, log_std = network(inputs).squeeze(0).chunk(2, dim=1)
    return Gaussian(mean, log_std.clamp(*LOG_STD_RANGE))
