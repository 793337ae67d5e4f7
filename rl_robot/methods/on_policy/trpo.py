"""Trust region policy optimisation (Schulman and others, 2015)."""

from collections.abc import Callable

import torch
from torch import Tensor

from rl_robot.methods.on_policy.method import ActorBatch, OnPolicy
from rl_robot.methods.parts.device import as_array

Product = Callable[[Tensor], Tensor]  # of a matrix with a vector

DAMPING = 0.1  # added to the Fisher matrix's diagonal
FISHER_ROWS = 500  # about as many states estimate that matrix
SOLVER_STEPS = 10
SHRINKING, TRIES = 0.8, 10  # of the line search


class Trpo(OnPolicy):
    def improve(self, batch: ActorBatch) -> None:
        gradient = self.learner.actor.gradient(self.objective(batch))
        fisher = self.fisher(batch.features[:: max(len(batch.features) // FISHER_ROWS, 1)])
        direction = conjugate_gradient(lambda vector: fisher(vector) + DAMPING * vector, gradient)
        curvature = (direction * fisher(direction)).sum()
        if as_array(curvature > 0):
            bound = self.settings.on_policy.largest_divergence
            self._search(batch, direction * (2 * bound / curvature).sqrt())

    def fisher(self, features: Tensor) -> Product:
        """The Fisher matrix is the Hessian of the divergence from the present policy."""
        weights = self.learner.actor.weights
        now = self.learner.distribution(features, twice_differentiable=True)
        fixed = type(now)(*(each.detach() for each in now))
        divergence = fixed.kl_divergence(now).mean()  # type: ignore[arg-type]
        slope = torch.autograd.grad(divergence, weights, create_graph=True)
        return lambda vector: torch.autograd.grad(slope, weights, vector, retain_graph=True)[0]

    @torch.no_grad()
    def _search(self, batch: ActorBatch, step: Tensor) -> None:
        """Shorten the step until it surrogate and keeps to the bound. Failing that, stay."""
        learner, bound = self.learner, self.settings.on_policy.largest_divergence
        flat, start = learner.actor.flat, learner.actor.flat.clone()
        before, gain = learner.distribution(batch.features), self.objective(batch)
        for attempt in range(TRIES):
            flat.copy_(start + SHRINKING**attempt * step)
            divergence = before.kl_divergence(learner.distribution(batch.features)).mean()  # type: ignore[arg-type]
            if as_array((divergence <= bound) & (self.objective(batch) > gain)):
                return
        flat.copy_(start)


def conjugate_gradient(product: Product, wanted: Tensor, steps: int = SOLVER_STEPS) -> Tensor:
    """Nearly the vector whose product is `wanted`. SciPy's would leave the device at each step."""
    solution, residual, direction = torch.zeros_like(wanted), wanted, wanted
    square = first = residual.square().sum()
    for _ in range(steps):
        if as_array(square) <= 1e-10 * as_array(first):
            break
        image = product(direction)
        length = square / (direction * image).sum()
        solution, residual = solution + length * direction, residual - length * image
        square, previous = residual.square().sum(), square
        direction = residual + square / previous * direction
    return solution
