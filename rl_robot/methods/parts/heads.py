"""What a critic's outputs mean: a value, or a distribution of returns. A head spans `width`."""

import numpy as np
import torch
from torch import Tensor

from rl_robot.methods.parts.device import as_tensor

ATOMS = 51
LARGEST_RETURN = 100.0  # after rewards have been scaled


class ValueHead:
    width = 1
    support = np.ones(1, np.float32)

    def mean(self, outputs: Tensor) -> Tensor:
        return outputs.squeeze(-1)

    def least(self, outputs: Tensor) -> Tensor:
        """Of (members, batch, width), for each of the batch, the member with the least mean."""
        return outputs.amin(0)

    def losses(self, outputs: Tensor, returns: Tensor, discounts: Tensor, target: Tensor) -> Tensor:
        """(members, batch), against returns + discounts * the target critic's outputs."""
        wanted = torch.addcmul(returns, discounts, target.squeeze(-1))
        return (outputs.squeeze(-1) - wanted).square()

    def errors(self, losses: Tensor) -> Tensor:
        """What prioritised replay goes by."""
        return losses.sqrt()


class DistributionHead(ValueHead):
    """Logits over fixed returns (Bellemare and others, 2017).

    The atoms lie further apart the larger they are, so that no task needs its own range.
    """

    width = ATOMS
    support = np.sinh(np.linspace(-1, 1, ATOMS) * np.arcsinh(LARGEST_RETURN)).astype(np.float32)

    def __init__(self) -> None:
        self._atoms = as_tensor(self.support)

    def mean(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(-1) @ self._atoms

    def least(self, outputs: Tensor) -> Tensor:
        return outputs.take_along_dim(self.mean(outputs).argmin(0)[None, :, None], 0)[0]

    def losses(self, outputs: Tensor, returns: Tensor, discounts: Tensor, target: Tensor) -> Tensor:
        """The KL divergence from the shifted distribution."""
        shifted = torch.outer(discounts, self._atoms) + returns[:, None]
        wanted = self.project(shifted, target.softmax(-1))
        return (wanted * ((wanted + 1e-12).log() - outputs.log_softmax(-1))).sum(-1)

    def errors(self, losses: Tensor) -> Tensor:
        return losses.clamp(min=0)

    def project(self, values: Tensor, probabilities: Tensor) -> Tensor:
        """Share each value between the atoms on either side of it, which keeps the mean."""
        atoms = self._atoms
        place = (values.asinh() / float(np.arcsinh(LARGEST_RETURN)) + 1) * ((ATOMS - 1) / 2)
        below = place.long().clamp(0, ATOMS - 2)
        low, high = atoms.take(below), atoms.take(below + 1)
        upper = probabilities * ((values - low) / (high - low)).clamp(0, 1)
        shares = torch.zeros_like(values).scatter_add_(1, below, probabilities - upper)
        return shares.scatter_add_(1, below + 1, upper)
