"""Find a swing from nothing, by the cross-entropy method.

A slack string has no gradient towards being useful, so gradients only take over from here. A sample
is a piecewise linear velocity for each driven joint, and it ends at whichever step suits it best.
"""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout, new_record
from rl_robot.core.vectors import clip, dot, load, norm, subtract
from rl_robot.planning.dynamics import (
    FALLING_SPEED,
    MAX_STATE_SIZE,
    PLAN_SCRATCH,
    PLANNED_SHARE,
    RESIDUALS,
    handover_height,
    plan_step,
    sum_of_squares,
)
from rl_robot.robots.action_map import ACTIONS
from rl_robot.robots.ball import GRAVITY
from rl_robot.tasks.observation import (
    BALL_OFFSET,
    BALL_VELOCITY,
    JOINT_VELOCITY,
    STRING_LENGTH,
)
from rl_robot.tasks.rig import Rig

KNOT_SPACING = 0.2  # s
SPARE_TIME = 0.2  # s left between the latest catch and the episode's end
POPULATION, ELITE, GENERATIONS = 48, 8, 25
FIRST_SPREAD, SHOWN_SPREAD, LEAST_SPREAD = 0.35, 0.1, 0.03  # shares of the speed limit
DISTANCE_COST = 500.0  # a metre; linear, since samples start far from the cup

SAMPLE_SCRATCH = layout(
    states=(float, (2, MAX_STATE_SIZE)), residuals=(float, RESIDUALS), plan=PLAN_SCRATCH
)


def find_swing(
    rig: Rig, start: Array, random: np.random.Generator, shown: Array | None = None
) -> Array:
    """Actions (steps, ACTIONS) that bring the ball from `start` to near a catch.

    Given the observations of a demonstration, it searches around that.
    """
    episode = rig.settings.episode
    horizon = episode.duration - episode.hold_time - SPARE_TIME
    mean: Array = np.zeros((math.ceil(horizon / KNOT_SPACING) + 1, ACTIONS))
    spread = np.full_like(mean, FIRST_SPREAD)
    if shown is not None:
        knots, steps = np.arange(len(mean)) * KNOT_SPACING / rig.period, np.arange(len(shown))
        velocities = shown[:, JOINT_VELOCITY : JOINT_VELOCITY + ACTIONS].T
        mean = np.transpose([np.interp(knots, steps, each, right=0) for each in velocities])
        spread = np.full_like(mean, SHOWN_SPREAD)
    actions = np.zeros((POPULATION, round(horizon / rig.period), ACTIONS))
    costs, lengths = np.zeros(POPULATION), np.zeros(POPULATION, int)
    scratch, best = new_record(SAMPLE_SCRATCH), mean
    for _ in range(GENERATIONS):
        samples = mean + spread * random.standard_normal((POPULATION, *mean.shape))
        samples[0], samples[1] = best, mean
        samples = samples.clip(-PLANNED_SHARE, PLANNED_SHARE)
        _score(rig.record, start, samples, actions, costs, lengths, scratch)
        elite = samples[np.argsort(costs)[:ELITE]]
        # Measured from the old mean, the spread stays wide along the direction of progress.
        deviation = np.sqrt(np.square(elite - mean).mean(axis=0))
        spread = np.maximum(0.8 * spread + 0.2 * 0.85 * deviation, LEAST_SPREAD)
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
    scratch: Record,
) -> None:
    for sample in range(len(samples)):
        for index in range(len(start)):
            scratch.states[0, index] = start[index]
        costs[sample], running = math.inf, 0.0
        for step in range(actions.shape[1]):
            state, following = scratch.states[step % 2, : len(start)], scratch.states[1 - step % 2]
            action, residuals = actions[sample, step], scratch.residuals[:]
            _follow_velocities(rig, samples[sample], step, state, action)
            plan_step(rig, state, action, following, residuals, scratch.plan)
            running += sum_of_squares(residuals)
            if running >= costs[sample]:
                break
            cost = running + DISTANCE_COST * _distance_from_catch(rig, following)
            if cost < costs[sample]:
                costs[sample], lengths[sample] = cost, step + 1


@helper
def _follow_velocities(rig: Record, knots: Array, step: int, state: Array, action: Array) -> None:
    place = (step + 1) * rig.period / KNOT_SPACING
    knot = min(int(place), len(knots) - 2)
    for axis in range(ACTIONS):
        joint = rig.actions.driven[axis]
        before = knots[knot, axis] if knot > 0 else 0.0
        wanted = before + (place - knot) * (knots[knot + 1, axis] - before)
        change = (wanted - state[JOINT_VELOCITY + axis]) * rig.limits.velocity[joint]
        share = change / (rig.period * rig.limits.acceleration[joint])
        action[axis] = clip(share, -PLANNED_SHARE, PLANNED_SHARE)


@helper
def _distance_from_catch(rig: Record, state: Array) -> float:
    """In metres: from the hand-over point, plus the height and the falling speed still lacking."""
    offset, velocity = load(state[BALL_OFFSET:]), load(state[BALL_VELOCITY:])
    height = handover_height(rig)
    energy_height = offset[2] + dot(velocity, velocity) / (2 * GRAVITY)
    lacking_energy = max(height + state[STRING_LENGTH] / 2 - energy_height, 0.0)
    lacking_speed = clip(velocity[2] + FALLING_SPEED, 0.0, FALLING_SPEED) / 10
    lacking_height = max(height - offset[2], 0.0)
    return (
        norm(subtract(offset, (0.0, 0.0, height))) + lacking_energy + lacking_speed + lacking_height
    )
