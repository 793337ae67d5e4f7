"""Whole episodes of an arm task on the compiled model, with the policy inside the kernel.

Fitness is the task's return without shaping, plus its `guidance`.
"""

import math
from itertools import repeat
from typing import Any

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, kernel, layout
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
            memories=(float, (2, MEMORY_SIZE)),  # of the reward, and of the guidance
            fitness=float,
        )

    def run(self, vectors: Array, normaliser: Array, seeds: list[int], limit: int) -> list[Outcome]:
        rig, space, outcomes = self._rig.record, self._space, list[Outcome]()
        network = primitive = None
        if isinstance(space, NetworkSpace):
            network = space.sizes, np.array(normaliser), np.empty((2, space.sizes.max()), "f")
        else:
            primitive = space.blank.record()
            vectors = vectors.reshape(-1, *space.blank.weights.shape).astype(float)
        for first in range(0, len(seeds), GROUP):
            conditions = self.conditions[np.array(seeds[first : first + GROUP]) % CONDITION_COUNT]
            trials = np.zeros(len(conditions), self._trial)
            worlds = trials["world"]
            start_worlds(worlds, rig, conditions, trials["observation"][:, 0])
            _run_trials(trials, rig, limit, vectors[first:], network, primitive)
            columns = worlds["attempt"]["steps"], trials["fitness"], worlds["is_success"]
            outcomes += map(Outcome, *(column.tolist() for column in columns), repeat(0))
        return outcomes

    def close(self) -> None:
        """It holds nothing to release."""


@kernel
def _run_trials(
    trials: Array, rig: Record, limit: int, vectors: Array, network: Any, primitive: Record
) -> None:
    """One of `network` and `primitive` is None, and Numba compiles only the other's branch."""
    for index in range(len(trials)):
        trial, vector = trials[index], vectors[index]
        world, observations, actions = trial.world, trial.observation[:], trial.action[:]
        observation, action, attempt = observations[0], actions[0], world.attempt
        rewarded, guided = trial.memories[0], trial.memories[1]
        while not world.is_over and attempt.steps < limit:
            if primitive is not None:
                move(primitive, vector, attempt.steps, observations, trial.scale[:], actions)
            if network is not None:
                sizes, normaliser, units = network
                forward(sizes, vector, normaliser[0], normaliser[1], observations, actions, units)
                for axis in range(len(action)):
                    action[axis] = math.tanh(action[axis])
            miss = step_world(world, rig, action, observation)
            is_success = world.is_over and world.is_success
            trial.fitness += unshaped_reward(rig, action, observation, miss, is_success, rewarded)
            trial.fitness += hooks.guidance(rig, attempt.referee, observation, miss, guided)
