"""Iterative LQR: polish a swing, and find the feedback that holds the rig on it."""

from dataclasses import dataclass, replace

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, kernel, layout, new_record
from rl_robot.core.vectors import clip
from rl_robot.planning.dynamics import (
    CATCH_RESIDUALS,
    MAX_STATE_SIZE,
    PLAN_SCRATCH,
    RESIDUALS,
    catch_residuals,
    plan_step,
    sum_of_squares,
)
from rl_robot.planning.riccati import solve_gains
from rl_robot.robots.action_map import ACTIONS
from rl_robot.tasks.observation import STATE_SIZE
from rl_robot.tasks.rig import Rig

NUDGE = 1e-6  # of finite differences
STEP_SIZES = (1.0, 0.5, 0.2, 0.05)
CONVERGED = 0.002  # the share of the cost that an iteration must save

ILQR_SCRATCH = layout(
    inputs=(float, ACTIONS + MAX_STATE_SIZE),
    outputs=(float, (2, MAX_STATE_SIZE + 1 + RESIDUALS)),
    plan=PLAN_SCRATCH,
)


@dataclass(frozen=True)
class Plan:
    """A motion with feedback: action = actions[t] + gains[t] @ (state - states[t])."""

    states: Array  # (steps + 1, state size)
    actions: Array  # (steps, ACTIONS)
    gains: Array  # (steps, ACTIONS, state size)
    cost: float = np.inf

    @staticmethod
    def open_loop(actions: Array, size: int = STATE_SIZE) -> "Plan":
        steps = len(actions)
        return Plan(np.zeros((steps + 1, size)), actions, np.zeros((steps, ACTIONS, size)))

    def from_step(self, step: int) -> "Plan":
        """The rest of the plan."""
        return Plan(self.states[step:], self.actions[step:], self.gains[step:])


@dataclass(frozen=True)
class Tether:
    """A cost on acting otherwise than another feedback law does."""

    law: Plan
    tolerance: float  # the difference of an action that costs 1

    def residuals(self, states: Array, actions: Array) -> Array:
        feedback = np.einsum(
            "tas,ts->ta", self.law.gains, (states[:, :STATE_SIZE] - self.law.states)[:-1]
        )
        return np.asarray((actions - self.law.actions - feedback) / self.tolerance)

    def linearised(self, states: Array, actions: Array) -> Array:
        """The residuals' rows for `solve_gains`."""
        own = np.broadcast_to(np.eye(ACTIONS), (len(actions), ACTIONS, ACTIONS))
        unseen = np.zeros((len(actions), ACTIONS, states.shape[1] - STATE_SIZE))
        slopes = np.dstack([own, -self.law.gains, unseen]) / self.tolerance
        return np.dstack([slopes, self.residuals(states, actions)])


def optimise(
    rig: Rig, start: Array, guess: Plan, iterations: int, tether: Tether | None = None
) -> Plan:
    """The locally best plan from `start`, beginning with where `guess` leads from there."""
    scratch = new_record(ILQR_SCRATCH)

    def follow(plan: Plan, actions: Array) -> Plan:
        states, actions = np.empty_like(plan.states), actions.copy()
        states[0] = start
        cost = _follow(rig.record, plan.states, plan.gains, states, actions, scratch)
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
    """(steps, ACTIONS, ACTIONS), if actions are as likely as exp(-cost / 2)."""
    curvatures = _improvement(rig, plan, 0.0, new_record(ILQR_SCRATCH), tether)[2]
    return np.asarray(np.linalg.inv(curvatures))


def _improvement(
    rig: Rig, plan: Plan, damping: float, scratch: Record, tether: Tether | None
) -> tuple[Array, Array, Array]:
    """Feedback gains, the change of actions and their curvatures, from one Gauss-Newton step."""
    steps, size = len(plan.actions), plan.states.shape[1] + 1  # the state, and a 1
    linearised = np.zeros((steps, size + RESIDUALS, ACTIONS + size))
    final = np.zeros((CATCH_RESIDUALS, size))
    _linearise(rig.record, plan.states, plan.actions, linearised, final, scratch)
    if tether:
        linearised = np.hstack([linearised, tether.linearised(plan.states, plan.actions)])
    gains, curvatures = (np.empty((steps, ACTIONS, width)) for width in (size, ACTIONS))
    product, quadratic = (np.empty((rows, ACTIONS + size)) for rows in (size, ACTIONS + size))
    solve_gains(linearised, final.T @ final, damping, gains, curvatures, product, quadratic)
    return gains[..., :-1].copy(), gains[..., -1], curvatures


@kernel
def _follow(
    rig: Record, planned: Array, gains: Array, states: Array, actions: Array, scratch: Record
) -> float:
    """Add feedback to `actions`, fill in `states` after the first, and return the cost."""
    cost, residuals = 0.0, scratch.outputs[0]
    for step in range(len(actions)):
        for axis in range(ACTIONS):
            action = actions[step, axis]
            for index in range(states.shape[1]):
                action += gains[step, axis, index] * (states[step, index] - planned[step, index])
            actions[step, axis] = clip(action, -1.0, 1.0)
        plan_step(rig, states[step], actions[step], states[step + 1], residuals, scratch.plan)
        cost += sum_of_squares(residuals[:RESIDUALS])
    catch_residuals(rig, states[-1], residuals)
    return cost + sum_of_squares(residuals[:CATCH_RESIDUALS])


@kernel
def _linearise(
    rig: Record, states: Array, actions: Array, linearised: Array, final: Array, scratch: Record
) -> None:
    """Forward differences of every step and of the catch, in the form of `solve_gains`."""
    size = states.shape[1]
    inputs, base, nudged = scratch.inputs[: ACTIONS + size], scratch.outputs[0], scratch.outputs[1]
    action, state = inputs[:ACTIONS], inputs[ACTIONS:]
    base[size] = nudged[size] = 1.0
    for step in range(len(actions)):
        for index in range(len(inputs)):
            inputs[index] = (
                actions[step, index] if index < ACTIONS else states[step, index - ACTIONS]
            )
        plan_step(rig, state, action, base, base[size + 1 :], scratch.plan)
        for row in range(size, linearised.shape[1]):
            linearised[step, row, len(inputs)] = base[row]
        for column in range(len(inputs)):
            inputs[column] += NUDGE
            plan_step(rig, state, action, nudged, nudged[size + 1 :], scratch.plan)
            inputs[column] -= NUDGE
            for row in range(linearised.shape[1]):
                linearised[step, row, column] = (nudged[row] - base[row]) / NUDGE
    for index in range(size):
        state[index] = states[-1, index]
    catch_residuals(rig, state, base)
    for column in range(size):
        state[column] += NUDGE
        catch_residuals(rig, state, nudged)
        state[column] -= NUDGE
        for row in range(CATCH_RESIDUALS):
            final[row, column] = (nudged[row] - base[row]) / NUDGE
            final[row, size] = base[row]
