"""Scripted demonstrations: the trajectory optimiser, with its feedback, on the model."""

from collections.abc import Iterator

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.errors import LearningError
from rl_robot.core.seeds import Stream, random_stream
from rl_robot.planning.ilqr import Plan
from rl_robot.planning.model import Behaviour, Rollouts, roll_out
from rl_robot.planning.planner import PlanTable, plan_motion
from rl_robot.replay.demonstrations import Demonstration
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.tasks.rig import Rig

SEARCHES = 2
BATCH = 128
BARREN_BATCHES = 50  # without a usable episode, after which it gives up
ACTION_NOISE_STD = 0.2  # at most, so that the demonstrations show how to recover
# Of the share of each action that strays into every other: for a demonstrator, and for an episode.
DEMONSTRATOR_MIXING_STD, EPISODE_MIXING_STD = 0.06, 0.02
CLEAR_MISS = (0.06, 0.2)  # m, as the referee measures it
BRAKING = 2.0  # after the plan: shares of the acceleration limit, for each of the speed limit


def generate_demonstrations(
    rig: Rig, count: int, failures: float, seed: int
) -> Iterator[Demonstration]:
    """Successes, then the share `failures` of clear misses.

    A failing demonstrator does not watch the ball, and distorts the motion in a habitual way.
    """
    random, unmixed = random_stream(seed, Stream.DEMONSTRATIONS), np.eye(rig.action_size)
    plan, misses = plan_motion(rig, SEARCHES, random)[0], round(count * failures)
    for is_success, wanted in ((True, count - misses), (False, misses)):
        source, barren = f"scripted {'success' if is_success else 'miss'}, seed {seed}", 0
        mixing = random.normal(unmixed, DEMONSTRATOR_MIXING_STD)
        while wanted:
            act = _attentive(rig, plan, random) if is_success else _careless(plan, mixing, random)
            tried = _perform(rig, act, len(plan.actions), random)
            nearest = tried.misses.min(axis=0)
            is_miss = ~tried.is_success & (nearest > CLEAR_MISS[0]) & (nearest < CLEAR_MISS[1])
            kept = np.flatnonzero(tried.is_success if is_success else is_miss)[:wanted]
            yield from (_demonstration(rig, tried, index, source) for index in kept)
            wanted -= len(kept)
            if not len(kept):
                mixing, barren = random.normal(unmixed, DEMONSTRATOR_MIXING_STD), barren + 1
                if barren > BARREN_BATCHES:
                    raise LearningError(f"The optimiser gives no {source} on this rig.")


def _attentive(rig: Rig, plan: Plan, random: np.random.Generator) -> Behaviour:
    table = PlanTable(rig, [plan], [0])
    stds = ACTION_NOISE_STD * random.random((BATCH, 1))
    noise = stds * random.standard_normal((len(plan.actions), BATCH, rig.action_size))
    return lambda step, group, states: table.act(step, group, states) + noise[step, group]


def _careless(plan: Plan, mixing: Array, random: np.random.Generator) -> Behaviour:
    mixings = random.normal(mixing, EPISODE_MIXING_STD, (BATCH, *mixing.shape))
    return lambda step, group, _: mixings[group] @ plan.actions[step]


def _perform(rig: Rig, motion: Behaviour, steps: int, random: np.random.Generator) -> Rollouts:
    def act(step: int, group: slice, observations: Array) -> Array:
        if step < steps:
            return motion(step, group, observations)
        return -BRAKING * observations[:, rig.entries["joint_velocity"]]

    return roll_out(rig, draw_conditions(rig, random, BATCH), act)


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
