"""Whole episodes of ball-in-cup on the compiled model, with the policy inside the kernel.

Fitness is the task's return plus three guides. On the return alone, a search settles on whirling
the ball, and a ball that touches the rim earns less than one that misses, as nothing bounces here.
"""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout
from rl_robot.core.vectors import load
from rl_robot.methods.search.space import NetworkSpace, Space
from rl_robot.planning.model import GROUP, WORLD, start_world, step_world
from rl_robot.policies.mlp import forward
from rl_robot.policies.primitive import move
from rl_robot.replay.experience import Outcome
from rl_robot.robots.action_map import ACTIONS
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.tasks.observation import JOINT_OFFSET, OBSERVATION_SIZE
from rl_robot.tasks.referee import cylindrical
from rl_robot.tasks.rewards import closeness, mean_square, swing_potential
from rl_robot.tasks.rig import Rig

CONDITION_COUNT = 2**15  # a seed picks one. To draw each anew would take as long as its episode

TRIAL = layout(
    world=WORLD,
    observation=(np.float32, (1, OBSERVATION_SIZE)),  # a batch of one
    action=(np.float32, (1, ACTIONS)),
    swing_size=(float, (1,)),  # what a primitive remembers
    # The episode's total of each reward term, under the name of its weight.
    kober_peters=float,
    approach=float,
    catch=float,
    effort=float,
    # And of each of the `GUIDES`.
    overhead=float,
    mouth=float,
    straying=float,
)
MODEL_TERMS = "kober_peters", "approach", "catch", "effort"
GUIDES = {  # their weights
    "overhead": 4.0,  # from 0 to 1: how near the ball came to a place over the cup
    "mouth": 4.0,  # likewise, to the rim's centre from above
    "straying": -0.5,  # the largest mean square of the driven joints' offsets from home (rad²)
}
OVERHEAD_HEIGHT, OVERHEAD_RADIUS = 0.5, 0.2  # of that place, in string lengths


class ModelEpisodes:
    """The model does not audit the command, so it reports no limit violations."""

    def __init__(self, rig: Rig, space: Space, seed: int) -> None:
        self._rig, self._space = rig, space
        self.conditions = draw_conditions(
            rig.settings, np.random.default_rng(seed), CONDITION_COUNT
        )

    def run(self, vectors: Array, normaliser: Array, seeds: list[int], limit: int) -> list[Outcome]:
        conditions = self.conditions[np.array(seeds) % CONDITION_COUNT]
        groups = (slice(first, first + GROUP) for first in range(0, len(seeds), GROUP))
        return [
            outcome
            for group in groups
            for outcome in self._run_group(vectors[group], normaliser, conditions[group], limit)
        ]

    def close(self) -> None:
        """It holds nothing to release."""

    def _run_group(
        self, vectors: Array, normaliser: Array, conditions: Array, limit: int
    ) -> list[Outcome]:
        trials, space = np.zeros(len(vectors), TRIAL), self._space
        episodes = trials, self._rig.record, conditions, limit
        if isinstance(space, NetworkSpace):
            units = np.empty((2, space.sizes.max()), np.float32)
            _run_networks(*episodes, vectors, space.sizes, np.array(normaliser), units)
        else:
            weights = vectors.reshape(-1, *space.blank.weights.shape).astype(float)
            _run_primitives(*episodes, weights, space.blank.record())
        reward, worlds = self._rig.settings.reward, trials["world"]
        terms = {name: getattr(reward, name) for name in MODEL_TERMS} | GUIDES
        returns = sum(weight * trials[name] for name, weight in terms.items())
        columns = worlds["attempt"]["steps"], np.asarray(returns), worlds["is_caught"]
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [Outcome(steps, total, is_caught, 0) for steps, total, is_caught in rows]


@kernel
def _run_networks(
    trials: Array,
    rig: Record,
    conditions: Array,
    limit: int,
    vectors: Array,
    sizes: Array,
    normaliser: Array,
    units: Array,
) -> None:
    mean, scale = normaliser[0], normaliser[1]
    for index in range(len(trials)):
        trial = trials[index]
        start_world(trial.world, rig, conditions[index], trial.observation[0])
        while _is_running(trial, limit):
            forward(
                sizes, vectors[index], mean, scale, trial.observation[:], trial.action[:], units
            )
            for axis in range(ACTIONS):
                trial.action[0, axis] = math.tanh(trial.action[0, axis])
            _step(trial, rig)


@kernel
def _run_primitives(
    trials: Array, rig: Record, conditions: Array, limit: int, weights: Array, primitive: Record
) -> None:
    for index in range(len(trials)):
        trial = trials[index]
        start_world(trial.world, rig, conditions[index], trial.observation[0])
        while _is_running(trial, limit):
            size = trial.swing_size[:]
            move(primitive, weights[index], trial.observation[:], size, trial.action[:])
            _step(trial, rig)


@helper
def _is_running(trial: Record, limit: int) -> bool:
    return not trial.world.is_over and trial.world.attempt.steps < limit


@helper
def _step(trial: Record, rig: Record) -> None:
    action, observation = trial.action[0], trial.observation[0]
    miss = step_world(trial.world, rig, action, observation)
    potential = swing_potential(observation, rig.string_length, rig.cup_depth)
    trial.kober_peters = max(trial.kober_peters, closeness(miss))
    trial.approach = max(trial.approach, potential)
    trial.catch = trial.world.is_caught
    trial.effort -= mean_square(action)
    _guide(trial, rig, miss)


@helper
def _guide(trial: Record, rig: Record, miss: float) -> None:
    attempt, length = trial.world.attempt, rig.string_length
    radius, height = cylindrical(load(attempt.referee.offset), load(attempt.measured.normal))
    above = height - rig.cup_depth
    from_centre = math.sqrt(radius**2 + (above - OVERHEAD_HEIGHT * length) ** 2)
    from_overhead = max(from_centre - OVERHEAD_RADIUS * length, 0.0)
    from_mouth = min(miss, math.sqrt(radius**2 + above**2)) if above > 0 else miss
    trial.overhead = max(trial.overhead, 1 - from_overhead / (2 * length))
    trial.mouth = max(trial.mouth, 1 - from_mouth / (2 * length))
    offsets = trial.observation[0, JOINT_OFFSET : JOINT_OFFSET + ACTIONS]
    trial.straying = max(trial.straying, mean_square(offsets))
