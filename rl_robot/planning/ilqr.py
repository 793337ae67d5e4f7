"""Iterative LQR: polish a swing, and find the feedback that holds the rig on it."""

from dataclasses import dataclass, replace

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, kernel, layout, new_record
from rl_robot.core.vectors import clip
from rl_robot.planning.dynamics import (
    CATCH_RESIDUALS,
    PLAN_SCRATCH,
    RESIDUALS,
    catch_residuals,
    plan_step,
    sum_of_squares,
)
from rl_robot.planning.riccati import solve_gains
from rl_robot.robots.action_map import ACTIONS
from rl_robot.robots.rig import Rig
from rl_robot.tasks.observation import STATE_SIZE

INPUTS = ACTIONS + STATE_SIZE
OUTPUTS = STATE_SIZE + 1 + RESIDUALS
NUDGE = 1e-6  # of finite differences
STEP_SIZES = (1.0, 0.5, 0.2, 0.05)
CONVERGED = 0.002  # the share of the cost that an iteration must save

ILQR_SCRATCH = layout(inputs=(float, INPUTS), outputs=(float, (2, OUTPUTS)), plan=PLAN_SCRATCH)


@dataclass(frozen=True)
class Plan:
    """A motion with feedback: action = actions[t] + gains[t] @ (state - states[t])."""

    states: Array  # (steps + 1, STATE_SIZE)
    actions: Array  # (steps, ACTIONS)
    gains: Array  # (steps, ACTIONS, STATE_SIZE)
    cost: float = np.inf

    @staticmethod
    def open_loop(actions: Array) -> "Plan":
        steps = len(actions)
        return Plan(
            np.zeros((steps + 1, STATE_SIZE)), actions, np.zeros((steps, ACTIONS, STATE_SIZE))
        )

    def from_step(self, step: int) -> "Plan":
        """The rest of the plan."""
        return Plan(self.states[step:], self.actions[step:], self.gains[step:])


@dataclass(frozen=True)
class Tether:
    """A cost on acting otherwise than another feedback law does."""

    law: Plan
    tolerance: float  # the difference of an action that costs 1

    def residuals(self, states: Array, actions: Array) -> Array:
        feedback = np.einsum("tas,ts->ta", self.law.gains, (states - self.law.states)[:-1])
        return np.asarray((actions - self.law.actions - feedback) / self.tolerance)

    def linearised(self, states: Array, actions: Array) -> Array:
        """The residuals' rows for `solve_gains`."""
        own = np.broadcast_to(np.eye(ACTIONS), (len(actions), ACTIONS, ACTIONS))
        slopes = np.dstack([own, -self.law.gains]) / self.tolerance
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
    steps = len(plan.actions)
    linearised = np.zeros((steps, OUTPUTS, INPUTS + 1))
    final = np.zeros((CATCH_RESIDUALS, STATE_SIZE + 1))
    _linearise(rig.record, plan.states, plan.actions, linearised, final, scratch)
    if tether:
        linearised = np.hstack([linearised, tether.linearised(plan.states, plan.actions)])
    gains, curvatures = (np.empty((steps, ACTIONS, size)) for size in (STATE_SIZE + 1, ACTIONS))
    product, quadratic = np.empty((STATE_SIZE + 1, INPUTS + 1)), np.empty((INPUTS + 1, INPUTS + 1))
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
            for index in range(STATE_SIZE):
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
    inputs, base, nudged = scratch.inputs[:], scratch.outputs[0], scratch.outputs[1]
    action, state = inputs[:ACTIONS], inputs[ACTIONS:]
    base[STATE_SIZE] = nudged[STATE_SIZE] = 1.0
    for step in range(len(actions)):
        for index in range(INPUTS):
            inputs[index] = (
                actions[step, index] if index < ACTIONS else states[step, index - ACTIONS]
            )
        plan_step(rig, state, action, base, base[STATE_SIZE + 1 :], scratch.plan)
        for row in range(STATE_SIZE, OUTPUTS):
            linearised[step, row, INPUTS] = base[row]
        for column in range(INPUTS):
            inputs[column] += NUDGE
            plan_step(rig, state, action, nudged, nudged[STATE_SIZE + 1 :], scratch.plan)
            inputs[column] -= NUDGE
            for row in range(OUTPUTS):
                linearised[step, row, column] = (nudged[row] - base[row]) / NUDGE
    for index in range(STATE_SIZE):
        state[index] = states[-1, index]
    catch_residuals(rig, state, base)
    for column in range(STATE_SIZE):
        state[column] += NUDGE
        catch_residuals(rig, state, nudged)
        state[column] -= NUDGE
        for row in range(CATCH_RESIDUALS):
            final[row, column], final[row, STATE_SIZE] = (
                (nudged[row] - base[row]) / NUDGE,
                base[row],
            )
