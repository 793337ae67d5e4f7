"""A batch of Gaussians, each with independent entries."""

from typing import NamedTuple

import torch
from torch import Tensor

from rl_robot.methods.parts.networks import Mlp
from rl_robot.policies.exploration import LOG_STD_RANGE


class Gaussian(NamedTuple):
    mean: Tensor
    log_std: Tensor

    def sample(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self.mean, self.log_std.exp(), noise)

    def divergence(self, other: "Gaussian") -> Tensor:
        """(batch,): Kullback and Leibler's, of `other` from this one."""
        log_ratio = self.log_std - other.log_std
        distance = (self.mean - other.mean) / other.log_std.exp()
        return (((2 * log_ratio).exp() + distance.square() - 1) / 2 - log_ratio).sum(dim=1)


def gaussian_of(network: Mlp, inputs: Tensor) -> Gaussian:
    """From a network that gives the means, and then the log standard deviations."""
    mean, log_std = network(inputs).squeeze(0).chunk(2, dim=1)
    return Gaussian(mean, log_std.clamp(*LOG_STD_RANGE))
