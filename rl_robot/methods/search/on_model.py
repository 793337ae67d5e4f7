"""Whole episodes of an arm task on the compiled model, with the policy inside the kernel.

Fitness is the task's return without shaping, plus its `guidance`.
"""

import math

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, helper, kernel, layout
from rl_robot.methods.search.space import NetworkSpace, Space
from rl_robot.planning.model import GROUP, start_worlds, step_world, world_layout
from rl_robot.policies.mlp import forward
from rl_robot.policies.primitive import move
from rl_robot.replay.experience import Outcome
from rl_robot.simulation.conditions import draw_conditions
from rl_robot.tasks import hooks
from rl_robot.tasks.rewards import MEMORY_SIZE, unshaped_reward
from rl_robot.tasks.rig import Rig

CONDITION_COUNT = 2**15  # a seed picks one. To draw each anew would take as long as its episode


class ModelEpisodes:
    """The model does not audit the command, so it reports no limit violations."""

    def __init__(self, rig: Rig, space: Space, seed: int) -> None:
        self._rig, self._space = rig, space
        self.conditions = draw_conditions(rig, np.random.default_rng(seed), CONDITION_COUNT)
        self._trial = layout(
            world=world_layout(rig.layouts),
            observation=(np.float32, (1, rig.observation_size)),  # a batch of one
            action=(np.float32, (1, rig.action_size)),
            scale=(float, (1,)),  # what a primitive remembers
            reward_memory=(float, MEMORY_SIZE),
            guidance_memory=(float, MEMORY_SIZE),
            fitness=float,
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
        trials, space = np.zeros(len(vectors), self._trial), self._space
        start_worlds(trials["world"], self._rig.record, conditions, trials["observation"][:, 0])
        episodes = trials, self._rig.record, limit
        if isinstance(space, NetworkSpace):
            units = np.empty((2, space.sizes.max()), np.float32)
            _run_networks(*episodes, vectors, space.sizes, np.array(normaliser), units)
        else:
            weights = vectors.reshape(-1, *space.blank.weights.shape).astype(float)
            _run_primitives(*episodes, weights, space.blank.record())
        worlds = trials["world"]
        columns = worlds["attempt"]["steps"], trials["fitness"], worlds["is_success"]
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [Outcome(steps, fitness, is_success, 0) for steps, fitness, is_success in rows]


@kernel
def _run_networks(
    trials: Array,
    rig: Record,
    limit: int,
    vectors: Array,
    sizes: Array,
    normaliser: Array,
    units: Array,
) -> None:
    mean, scale = normaliser[0], normaliser[1]
    for index in range(len(trials)):
        trial = trials[index]
        while _is_running(trial, limit):
            forward(
                sizes, vectors[index], mean, scale, trial.observation[:], trial.action[:], units
            )
            for axis in range(trial.action.shape[1]):
                trial.action[0, axis] = math.tanh(trial.action[0, axis])
            _step(trial, rig)


@kernel
def _run_primitives(
    trials: Array, rig: Record, limit: int, weights: Array, primitive: Record
) -> None:
    for index in range(len(trials)):
        trial = trials[index]
        while _is_running(trial, limit):
            step, scale = trial.world.attempt.steps, trial.scale[:]
            move(primitive, weights[index], step, trial.observation[:], scale, trial.action[:])
            _step(trial, rig)


@helper
def _is_running(trial: Record, limit: int) -> bool:
    return not trial.world.is_over and trial.world.attempt.steps < limit


@helper
def _step(trial: Record, rig: Record) -> None:
    world, action, observation = trial.world, trial.action[0], trial.observation[0]
    miss = step_world(world, rig, action, observation)
    is_success = world.is_over and world.is_success
    reward = unshaped_reward(rig, action, observation, miss, is_success, trial.reward_memory[:])
    referee, memory = world.attempt.referee, trial.guidance_memory[:]
    trial.fitness += reward + hooks.guidance(rig, referee, observation, miss, memory)
