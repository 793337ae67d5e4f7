"""Find a motion from nothing, by the cross-entropy method.

Far from the goal there may be no gradient towards it, so gradients only take over from here. A
sample is a piecewise linear velocity for each action, and it ends at whichever step suits it best.
"""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, new_record
from rl_robot.core.vectors import clip
from rl_robot.planning.dynamics import (
    PLANNED_SHARE,
    plan_scratch_layout,
    plan_step,
    residual_counts,
    sum_of_squares,
)
from rl_robot.tasks import hooks
from rl_robot.tasks.rig import Rig

KNOT_SPACING = 0.2  # s
POPULATION, ELITE, GENERATIONS = 48, 8, 25
FIRST_STD, DEMO_STD, LEAST_STD = 0.35, 0.1, 0.03  # shares of the speed limit


def sample_motion(
    rig: Rig, start: Array, random: np.random.Generator, demo: Array | None = None
) -> Array:
    """Actions (steps, action size) that lead from `start` to near the goal.

    Given the observations of a demonstration, it searches around that, and for no longer a motion:
    one that goes on for half a period more can end as the demonstration's mirror image.
    """
    mean: Array = np.zeros((math.ceil(rig.task.horizon / KNOT_SPACING) + 1, rig.action_size))
    std = np.full_like(mean, FIRST_STD if demo is None else DEMO_STD)
    if demo is not None:
        knots, steps = np.arange(len(mean)) * KNOT_SPACING / rig.period, np.arange(len(demo))
        velocities = demo[:, rig.entries["joint_velocity"]].T
        mean = np.transpose([np.interp(knots, steps, each, right=0) for each in velocities])
    longest = rig.horizon_steps if demo is None else min(rig.horizon_steps, len(demo))
    actions = np.zeros((POPULATION, longest, rig.action_size))
    costs, lengths, best = np.zeros(POPULATION), np.zeros(POPULATION, int), mean
    states, residuals = np.empty((2, len(start))), np.empty(residual_counts(rig)[0])
    scratch = new_record(plan_scratch_layout(rig.layouts))
    for _ in range(GENERATIONS):
        samples = mean + std * random.standard_normal((POPULATION, *mean.shape))
        samples[0], samples[1] = best, mean
        samples = samples.clip(-PLANNED_SHARE, PLANNED_SHARE)
        _score(rig.record, start, samples, actions, costs, lengths, states, residuals, scratch)
        elite = samples[np.argsort(costs)[:ELITE]]
        # Measured from the old mean, the deviation stays wide along the direction of progress.
        deviation = np.sqrt(np.square(elite - mean).mean(axis=0))
        std = np.maximum(0.8 * std + 0.2 * 0.85 * deviation, LEAST_STD)
        mean, best = elite.mean(axis=0), elite[0]
    winner = np.argmin(costs)
    return np.array(actions[winner, : lengths[winner]])


@kernel
def _score(
    rig: Record,
    start: Array,
    samples: Array,
    actions: Array,
    costs: Array,
    lengths: Array,
    states: Array,
    residuals: Array,
    scratch: Record,
) -> None:
    for sample in range(len(samples)):
        for index in range(len(start)):
            states[0, index] = start[index]
        costs[sample], running = math.inf, 0.0
        for step in range(actions.shape[1]):
            state, action = states[step % 2], actions[sample, step]
            _follow_velocities(rig, samples[sample], step, state, action)
            tool = plan_step(rig, state, action, states[1 - step % 2], residuals, scratch)
            running += sum_of_squares(residuals)
            if running >= costs[sample]:
                break
            cost = running + hooks.search_cost(rig, scratch.ball, tool)
            if cost < costs[sample]:
                costs[sample], lengths[sample] = cost, step + 1


@helper
def _follow_velocities(rig: Record, knots: Array, step: int, state: Array, action: Array) -> None:
    place = (step + 1) * rig.period / KNOT_SPACING
    knot = min(int(place), len(knots) - 2)
    for axis in range(len(action)):
        before = knots[knot, axis] if knot > 0 else 0.0
        wanted = before + (place - knot) * (knots[knot + 1, axis] - before)
        change = (wanted - state[len(action) + axis]) * rig.actions.velocity[axis]
        share = change / (rig.period * rig.actions.acceleration[axis])
        action[axis] = clip(share, -PLANNED_SHARE, PLANNED_SHARE)
