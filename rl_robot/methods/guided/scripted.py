"""Scripted demonstrations: the optimiser's swing, with its feedback, on the model."""

from collections.abc import Iterator

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.errors import LearningError
from rl_robot.core.seeds import Stream, random_stream
from rl_robot.planning.ilqr import Plan
from rl_robot.planning.model import Behaviour, Rollouts, roll_out
from rl_robot.planning.planner import PlanTable, plan_swing
from rl_robot.replay.demonstrations import Demonstration
from rl_robot.robots.action_map import ACTIONS
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.tasks.observation import JOINT_ACCELERATION, JOINT_OFFSET, JOINT_VELOCITY
from rl_robot.tasks.rig import Rig

SEARCHES = 2
BATCH = 128
BARREN_BATCHES = 50  # without a usable episode, after which it gives up
TREMOR = 0.2  # at most, on actions, so that the demonstrations show how to recover
HABIT, WHIM = 0.06, 0.02  # shares of each joint's motion that stray into every joint
CLEAR_MISS = (0.06, 0.2)  # m from the cup's centre
BRAKING = 2.0  # after the swing: shares of the acceleration limit, for each of the speed limit


def generate_demonstrations(
    rig: Rig, count: int, failures: float, seed: int
) -> Iterator[Demonstration]:
    """Catches, then the share `failures` of clear misses.

    A failing demonstrator does not watch the ball, and distorts the swing in a habitual way.
    """
    random = random_stream(seed, Stream.DEMONSTRATIONS)
    plan, misses = plan_swing(rig, SEARCHES, random)[0], round(count * failures)
    for is_catch, wanted in ((True, count - misses), (False, misses)):
        source, barren = f"scripted {'catch' if is_catch else 'miss'}, seed {seed}", 0
        habit = random.normal(np.eye(ACTIONS), HABIT)
        while wanted:
            swing = _attentive(rig, plan, random) if is_catch else _careless(plan, habit, random)
            shown = _perform(rig, swing, len(plan.actions), random)
            nearest = shown.misses.min(axis=0)
            is_miss = ~shown.caught & (nearest > CLEAR_MISS[0]) & (nearest < CLEAR_MISS[1])
            kept = np.flatnonzero(shown.caught if is_catch else is_miss)[:wanted]
            yield from (_demonstration(rig, shown, index, source) for index in kept)
            wanted -= len(kept)
            if not len(kept):
                habit, barren = random.normal(np.eye(ACTIONS), HABIT), barren + 1
                if barren > BARREN_BATCHES:
                    raise LearningError(f"The optimiser's swing gives no {source} on this rig.")


def _attentive(rig: Rig, plan: Plan, random: np.random.Generator) -> Behaviour:
    table = PlanTable([plan], [0], rig.settings.episode_steps)
    sizes = TREMOR * random.random((BATCH, 1))
    tremor = sizes * random.standard_normal((len(plan.actions), BATCH, ACTIONS))
    return lambda step, group, seen: table.act(step, group, seen) + tremor[step, group]


def _careless(plan: Plan, habit: Array, random: np.random.Generator) -> Behaviour:
    distortions = random.normal(habit, WHIM, (BATCH, ACTIONS, ACTIONS))
    return lambda step, group, _: distortions[group] @ plan.actions[step]


def _perform(rig: Rig, swing: Behaviour, steps: int, random: np.random.Generator) -> Rollouts:
    def act(step: int, group: slice, seen: Array) -> Array:
        if step < steps:
            return swing(step, group, seen)
        return -BRAKING * seen[:, JOINT_VELOCITY : JOINT_VELOCITY + ACTIONS]

    return roll_out(rig, draw_conditions(rig.settings, random, BATCH), act)


def _demonstration(rig: Rig, shown: Rollouts, index: int, source: str) -> Demonstration:
    steps = shown.lengths[index]
    observations = shown.observations[: steps + 1, index]
    offsets = observations[:, JOINT_OFFSET:][:, :ACTIONS]
    return Demonstration(
        positions=(rig.home + offsets @ rig.action_map.coupling.T).astype(np.float32),
        observations=observations,
        actions=observations[1:, JOINT_ACCELERATION:][:, :ACTIONS].clip(-1, 1),  # as executed
        misses=shown.misses[:steps, index].astype(np.float32),
        source=source,
        is_terminated=bool(shown.ended[index]),
        is_success=bool(shown.caught[index]),
    )
