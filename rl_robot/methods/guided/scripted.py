"""Scripted demonstrations: the trajectory optimiser, with its feedback, on the model."""

from collections.abc import Iterator

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.errors import LearningError
from rl_robot.core.seeds import Stream, random_stream
from rl_robot.planning.dynamics import start_state
from rl_robot.planning.ilqr import Plan
from rl_robot.planning.model import Behaviour, Rollouts, roll_out
from rl_robot.planning.planner import BRAKING, PlanTable, plan_motion, replan
from rl_robot.replay.demonstrations import Demonstration
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.tasks.rig import Rig

SEARCHES = 2
BATCH, RECEDING_BATCH = 128, 8  # the second within one of the model's groups
REPLAN_STEPS, REPLAN_ITERATIONS = 5, 3  # at half that rate, the optimiser drops a juggled ball
BARREN_BATCHES = 50  # without a usable episode, after which it gives up
ACTION_NOISE_STD = 0.2  # at most, so that the demonstrations show how to recover
# Of the share of each action that strays into every other: for a demonstrator, and for an episode.
DEMONSTRATOR_MIXING_STD, EPISODE_MIXING_STD = 0.06, 0.02
CLEAR_MISS = (0.06, 0.2)  # m, as the referee measures it

Batches = Iterator[tuple[Rollouts, Array]]  # and which of their episodes are usable


def generate_demonstrations(
    rig: Rig, count: int, failures: float, seed: int
) -> Iterator[Demonstration]:
    """Successes, then the share `failures` of clear misses."""
    random, misses = random_stream(seed, Stream.DEMONSTRATIONS), round(count * failures)
    plan = plan_motion(rig, SEARCHES, random)[0] if rig.task.plans_once else None
    for is_success, wanted in ((True, count - misses), (False, misses)):
        source = f"scripted {'success' if is_success else 'miss'}, seed {seed}"
        if plan is None:
            batches = _receding(rig, min(wanted, RECEDING_BATCH), is_success, random)
        else:
            batches = (_attentive if is_success else _careless)(rig, plan, random)
        barren = 0
        while wanted:
            tried, is_usable = next(batches)
            kept = np.flatnonzero(is_usable)[:wanted]
            yield from (_demonstration(rig, tried, index, source) for index in kept)
            wanted, barren = wanted - len(kept), 0 if len(kept) else barren + 1
            if barren > BARREN_BATCHES:
                raise LearningError(f"The optimiser gives no {source} on this rig.")


def _attentive(rig: Rig, plan: Plan, random: np.random.Generator) -> Batches:
    table = PlanTable(rig, [plan], [0])
    while True:
        tried = _perform(rig, table.act, BATCH, len(plan.actions), ACTION_NOISE_STD, random)
        yield tried, tried.is_success


def _careless(rig: Rig, plan: Plan, random: np.random.Generator) -> Batches:
    """This demonstrator does not watch the ball, and distorts the motion in a habitual way."""

    def act(step: int, group: slice, _: Array) -> Array:
        return np.asarray(mixings[group] @ plan.actions[step])

    is_miss = np.zeros(BATCH, bool)
    while True:
        if not is_miss.any():
            habit = random.normal(np.eye(rig.action_size), DEMONSTRATOR_MIXING_STD)
        mixings = random.normal(habit, EPISODE_MIXING_STD, (BATCH, *habit.shape))
        tried = _perform(rig, act, BATCH, len(plan.actions), 0.0, random)
        nearest = tried.misses.min(axis=0)
        is_miss = ~tried.is_success & (nearest > CLEAR_MISS[0]) & (nearest < CLEAR_MISS[1])
        yield tried, is_miss


def _receding(rig: Rig, count: int, is_success: bool, random: np.random.Generator) -> Batches:
    """Model predictive control. A demonstrator that is to fail gives up at some early moment."""
    actions, table = np.zeros((count, rig.horizon_steps, rig.action_size)), PlanTable(rig, [], [])

    def act(step: int, group: slice, observations: Array) -> Array:
        nonlocal table
        if step % REPLAN_STEPS == 0:
            guesses = [Plan.open_loop(each, len(start_state(rig))) for each in actions]
            plans = replan(rig, guesses, observations, REPLAN_ITERATIONS)
            table = PlanTable(rig, plans, [0] * count, REPLAN_STEPS)
            actions[:] = 0
            actions[:, :-REPLAN_STEPS] = [plan.actions[REPLAN_STEPS:] for plan in plans]
        return table.act(step % REPLAN_STEPS, group, observations)

    while True:
        actions[:] = 0
        steps = rig.episode_steps if is_success else int(random.integers(2 * rig.horizon_steps))
        tried = _perform(rig, act, count, steps, ACTION_NOISE_STD, random)
        yield tried, tried.is_success == is_success


def _perform(
    rig: Rig, motion: Behaviour, count: int, steps: int, std: float, random: np.random.Generator
) -> Rollouts:
    """Episodes that follow `motion` for these `steps`, with noise of up to `std`, then brake."""
    stds = std * random.random((count, 1))
    noise = stds * random.standard_normal((steps, count, rig.action_size))

    def act(step: int, group: slice, observations: Array) -> Array:
        if step < steps:
            return np.asarray(motion(step, group, observations) + noise[step, group])
        return -BRAKING * observations[:, rig.entries["joint_velocity"]]

    return roll_out(rig, draw_conditions(rig, random, count), act)


def _demonstration(rig: Rig, tried: Rollouts, index: int, source: str) -> Demonstration:
    steps = tried.lengths[index]
    observations = tried.observations[: steps + 1, index]
    offsets = observations[:, rig.entries["joint_offset"]]
    return Demonstration(
        positions=(rig.home + offsets @ rig.action_map.coupling.T).astype(np.float32),
        observations=observations,
        actions=observations[1:, rig.entries["joint_acceleration"]].clip(-1, 1),  # as executed
        misses=tried.misses[:steps, index].astype(np.float32),
        source=source,
        is_terminated=bool(tried.is_terminated[index]),
        is_success=bool(tried.is_success[index]),
    )
