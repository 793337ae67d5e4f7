"""Gaussian controllers that GPS draws samples from, and the likelihood of episodes under them."""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.planning.ilqr import Plan, Tether, action_covariances
from rl_robot.planning.model import Rollouts, roll_out
from rl_robot.planning.planner import PlanTable
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.tasks.rig import Rig

RIDGE = 1e-3  # keeps a policy's linearisation flat along directions that the samples do not span


class Guide(NamedTuple):
    """A plan's feedback, with the noise that maximises entropy: its cost's inverse curvature."""

    states: Array  # these three are the plan's
    actions: Array
    gains: Array
    factors: Array  # (steps, action size, action size): Cholesky factors of the covariances

    @classmethod
    def of(cls, rig: Rig, plan: Plan, temperature: float, tether: Tether | None = None) -> "Guide":
        covariances = temperature * action_covariances(rig, plan, tether)
        return cls(plan.states, plan.actions, plan.gains, np.linalg.cholesky(covariances))

    def table(self, rig: Rig, steps: int) -> PlanTable:
        return PlanTable(rig, [Plan(self.states, self.actions, self.gains)], [0], steps)

    def sample(self, rig: Rig, conditions: Array, random: np.random.Generator) -> Rollouts:
        noise = np.zeros((rig.episode_steps, len(conditions), rig.action_size))
        steps, act = len(self.factors), self.table(rig, len(noise)).act
        noise[:steps] = random.standard_normal(noise[:steps].shape) @ self.factors.swapaxes(1, 2)
        return roll_out(rig, conditions, lambda at, group, x: act(at, group, x) + noise[at, group])

    def log_densities(self, rig: Rig, observations: Array, actions: Array) -> Array:
        """(steps, episodes), of arrays that are laid out likewise."""
        errors = actions - self.table(rig, len(actions)).act(slice(None), slice(None), observations)
        whitened = errors @ np.linalg.inv(self.factors).swapaxes(1, 2)
        log_volumes = np.log(np.diagonal(self.factors, axis1=1, axis2=2)).sum(axis=1)
        return np.asarray(normal_log_density(whitened) - log_volumes[:, None])


def normal_log_density(errors: Any, std: float = 1.0) -> Any:
    """Of arrays or tensors whose last axis is the action's."""
    squares = (errors * errors).sum(-1) / std**2
    return -0.5 * (squares + errors.shape[-1] * math.log(2 * math.pi * std**2))


def linearise_policy(policy: MlpPolicy, observations: Array, state_size: int) -> Plan:
    """The feedback law that is nearest to the policy, on (steps + 1, episodes) observations."""
    states = observations[..., :state_size].astype(float)
    actions = policy.act(observations[:-1]).astype(float)
    centred = (states - states.mean(axis=1, keepdims=True))[:-1]
    moments = centred.swapaxes(1, 2) @ centred + RIDGE * np.eye(state_size)
    gains = np.linalg.solve(moments, centred.swapaxes(1, 2) @ actions).swapaxes(1, 2)
    return Plan(states.mean(axis=1), actions.mean(axis=1), gains)
