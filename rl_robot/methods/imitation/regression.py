"""Regression of a policy onto given actions, in NumPy.

The whole fit takes less time than importing PyTorch, which a run with a good model never needs.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from rl_robot.core.arrays import Array
from rl_robot.methods.parts.adam import Adam
from rl_robot.policies.mlp import MlpPolicy, fit_normaliser, initial_parameters, split_layers
from rl_robot.tasks.layouts import LEAST_STD

BATCH = 128
LEARNING_RATE = 6e-3  # at the start; it falls to zero along a cosine
HUBER_WIDTH = 0.05  # a plan's feedback is wrong far from the plan, so large errors count linearly


def fresh_policy(
    observations: Array, actions: Array, layers: Sequence[int], random: np.random.Generator
) -> MlpPolicy:
    """Random weights, and a normaliser that fits these observations."""
    sizes = [observations.shape[1], *layers, actions.shape[1]]
    parameters = initial_parameters(sizes, 1, random)[0]
    normaliser = fit_normaliser(observations, LEAST_STD)
    return MlpPolicy(np.array(sizes), parameters, *normaliser, sizes[-1])


def cosine_decay(progress: float) -> float:
    return math.cos(math.pi / 2 * progress) ** 2


def imitate(
    policy: MlpPolicy,
    observations: Array,
    actions: Array,
    updates: int,
    random: np.random.Generator,
) -> tuple[MlpPolicy, float]:
    """The improved policy, and its mean absolute error on a sample."""
    policy = replace(policy, parameters=policy.parameters.copy())
    inputs = (observations - policy.mean) * policy.scale
    optimiser, gradient = Adam(policy.parameters), np.empty_like(policy.parameters)
    layers, gradients = policy.layers(), split_layers(policy.sizes, gradient)
    with threadpool_limits(1):  # faster at this size, and the same on any number of cores
        for update, batch in enumerate(random.integers(len(actions), size=(updates, BATCH))):
            huber_gradient(layers, inputs.take(batch, 0), actions.take(batch, 0), gradients)
            rate = LEARNING_RATE * cosine_decay(update / updates)
            optimiser.step(policy.parameters, gradient, rate)
    sample = slice(None, None, len(actions) // 1000 + 1)
    return policy, float(np.abs(policy.act(observations[sample]) - actions[sample]).mean())


def huber_gradient(
    layers: list[Array], inputs: Array, wanted: Array, gradients: list[Array]
) -> None:
    """Write the gradient of the mean smooth-L1 loss of the actions, layer by layer."""
    units = [inputs]
    for layer in layers:
        sums = units[-1] @ layer[:-1]
        sums += layer[-1]
        units.append(np.tanh(sums) if layer is layers[-1] else np.maximum(sums, 0, out=sums))
    actions = units.pop()
    error = ((actions - wanted) / HUBER_WIDTH).clip(-1, 1) * (1 - actions * actions) / wanted.size
    for layer, gradient, below in zip(layers[::-1], gradients[::-1], units[::-1], strict=True):
        np.matmul(below.T, error, out=gradient[:-1])
        error.sum(axis=0, out=gradient[-1])
        if below is not inputs:
            error = error @ layer[:-1].T
            error *= below > 0
