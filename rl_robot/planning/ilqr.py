"""Iterative LQR: polish a motion, and find the feedback that holds the rig on it."""

from dataclasses import dataclass, replace

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, new_record
from rl_robot.core.vectors import clip
from rl_robot.planning.dynamics import (
    plan_scratch_layout,
    plan_step,
    read_state,
    residual_counts,
    sum_of_squares,
)
from rl_robot.planning.riccati import solve_gains
from rl_robot.tasks import hooks
from rl_robot.tasks.rig import Rig

NUDGE = 1e-6  # of finite differences
STEP_SIZES = (1.0, 0.5, 0.2, 0.05)
CONVERGED = 0.002  # the share of the cost that an iteration must save


@dataclass(frozen=True)
class Plan:
    """A motion with feedback: action = actions[t] + gains[t] @ (state - states[t])."""

    states: Array  # (steps + 1, state size)
    actions: Array  # (steps, action size)
    gains: Array  # (steps, action size, state size)
    cost: float = np.inf

    @staticmethod
    def open_loop(actions: Array, size: int) -> "Plan":
        return Plan(np.zeros((len(actions) + 1, size)), actions, np.zeros((*actions.shape, size)))

    def from_step(self, step: int) -> "Plan":
        """The rest of the plan."""
        return Plan(self.states[step:], self.actions[step:], self.gains[step:])

    def until_step(self, step: int) -> "Plan":
        return Plan(self.states[: step + 1], self.actions[:step], self.gains[:step])


@dataclass(frozen=True)
class Tether:
    """A cost on acting otherwise than another feedback law does."""

    law: Plan
    tolerance: float  # the difference of an action that costs 1

    def residuals(self, states: Array, actions: Array) -> Array:
        errors = states[:, : self.law.states.shape[1]] - self.law.states
        feedback = np.einsum("tas,ts->ta", self.law.gains, errors[:-1])
        return np.asarray((actions - self.law.actions - feedback) / self.tolerance)

    def linearised(self, states: Array, actions: Array) -> Array:
        """The residuals' rows for `solve_gains`."""
        own = np.tile(np.eye(actions.shape[1]), (len(actions), 1, 1))
        unseen = np.zeros((*actions.shape, states.shape[1] - self.law.states.shape[1]))
        slopes = np.dstack([own, -self.law.gains, unseen]) / self.tolerance
        return np.dstack([slopes, self.residuals(states, actions)])


def optimise(
    rig: Rig, start: Array, guess: Plan, iterations: int, tether: Tether | None = None
) -> Plan:
    """The locally best plan from `start`, beginning with where `guess` leads from there."""
    scratch, residuals = (
        new_record(plan_scratch_layout(rig.layouts)),
        np.zeros(sum(residual_counts(rig))),
    )

    count = residual_counts(rig)[0]

    def follow(plan: Plan, actions: Array) -> Plan:
        states, actions = np.empty_like(plan.states), actions.copy()
        states[0] = start
        cost = _follow(
            rig.record, plan.states, plan.gains, states, actions, residuals, count, scratch
        )
        if tether:
            cost += np.square(tether.residuals(states, actions)).sum()
        return Plan(states, actions, plan.gains, cost)

    plan, damping = follow(guess, guess.actions), 0.0
    for _ in range(iterations):
        gains, change, _ = _improvement(rig, plan, damping, scratch, tether)
        plan = replace(plan, gains=gains)
        trials = (follow(plan, plan.actions + size * change) for size in STEP_SIZES)
        better = next((trial for trial in trials if trial.cost < plan.cost), None)
        if better is None:
            damping = max(10 * damping, 1.0)
            continue
        has_converged = damping == 0 and better.cost > (1 - CONVERGED) * plan.cost
        plan, damping = better, damping / 10 if damping > 1 else 0.0
        if has_converged:
            break
    # Damping would weaken the feedback.
    return replace(plan, gains=_improvement(rig, plan, 0.0, scratch, tether)[0])


def action_covariances(rig: Rig, plan: Plan, tether: Tether | None = None) -> Array:
    """(steps, action size, action size), if actions are as likely as exp(-cost / 2)."""
    curvatures = _improvement(rig, plan, 0.0, new_record(plan_scratch_layout(rig.layouts)), tether)[
        2
    ]
    return np.asarray(np.linalg.inv(curvatures))


def _improvement(
    rig: Rig, plan: Plan, damping: float, scratch: Record, tether: Tether | None
) -> tuple[Array, Array, Array]:
    """Feedback gains, the change of actions and their curvatures, from one Gauss-Newton step."""
    steps, size = len(plan.actions), plan.states.shape[1] + 1  # the state, and a 1
    actions, (running, ending) = rig.action_size, residual_counts(rig)
    linearised, final = np.zeros((steps, size + running, actions + size)), np.zeros((ending, size))
    inputs, outputs = np.empty(actions + size - 1), np.empty((2, size + running + ending))
    _linearise(rig.record, plan.states, plan.actions, linearised, final, inputs, outputs, scratch)
    if tether:
        linearised = np.hstack([linearised, tether.linearised(plan.states, plan.actions)])
    gains, curvatures = (np.empty((steps, actions, width)) for width in (size, actions))
    product, quadratic = (np.empty((rows, actions + size)) for rows in (size, actions + size))
    solve_gains(linearised, final.T @ final, damping, gains, curvatures, product, quadratic)
    return gains[..., :-1].copy(), gains[..., -1], curvatures


@kernel
def _follow(
    rig: Record,
    planned: Array,
    gains: Array,
    states: Array,
    actions: Array,
    residuals: Array,
    count: int,
    scratch: Record,
) -> float:
    """Add feedback to `actions`, fill in `states` after the first, and return the cost."""
    cost = 0.0
    for step in range(len(actions)):
        for axis in range(actions.shape[1]):
            action = actions[step, axis]
            for index in range(states.shape[1]):
                action += gains[step, axis, index] * (states[step, index] - planned[step, index])
            actions[step, axis] = clip(action, -1.0, 1.0)
        plan_step(rig, states[step], actions[step], states[step + 1], residuals, scratch)
        cost += sum_of_squares(residuals[:count])
    return cost + sum_of_squares(residuals[: _finish(rig, states[-1], residuals, scratch)])


@kernel
def _linearise(
    rig: Record,
    states: Array,
    actions: Array,
    linearised: Array,
    final: Array,
    inputs: Array,
    outputs: Array,
    scratch: Record,
) -> None:
    """Forward differences of every step and of the end, in the form of `solve_gains`."""
    size, axes, base, nudged = states.shape[1], actions.shape[1], outputs[0], outputs[1]
    action, state = inputs[:axes], inputs[axes:]
    base[size] = nudged[size] = 1.0
    for step in range(len(actions)):
        for index in range(len(inputs)):
            inputs[index] = actions[step, index] if index < axes else states[step, index - axes]
        plan_step(rig, state, action, base, base[size + 1 :], scratch)
        for row in range(size, linearised.shape[1]):
            linearised[step, row, len(inputs)] = base[row]
        for column in range(len(inputs)):
            inputs[column] += NUDGE
            plan_step(rig, state, action, nudged, nudged[size + 1 :], scratch)
            inputs[column] -= NUDGE
            for row in range(linearised.shape[1]):
                linearised[step, row, column] = (nudged[row] - base[row]) / NUDGE
    for index in range(size):
        state[index] = states[-1, index]
    _finish(rig, state, base, scratch)
    for column in range(size):
        state[column] += NUDGE
        _finish(rig, state, nudged, scratch)
        state[column] -= NUDGE
        for row in range(len(final)):
            final[row, column] = (nudged[row] - base[row]) / NUDGE
            final[row, size] = base[row]


@helper
def _finish(rig: Record, state: Array, residuals: Array, scratch: Record) -> int:
    """Write the residuals of a plan that ends in this state. Returns their count."""
    tool = read_state(rig, state, scratch)
    costs = hooks.final_costs(rig, scratch.ball, tool)
    hooks.write(residuals, 0, costs)
    return len(costs)
