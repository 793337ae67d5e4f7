"""A step's reward: the task's own, the terms that all tasks have, and those of other packages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, boxed, helper, kernel
from rl_robot.tasks import hooks
from rl_robot.tasks.rig import Rig

MEMORY_SIZE = 4


@dataclass(frozen=True)
class Step:
    """What a reward term from another package may ask about one control step."""

    observation: Sequence[float]
    action: Sequence[float]
    next_observation: Sequence[float]
    miss: float  # as the task's referee gives it
    is_success: bool
    is_terminal: bool  # false for a time-out


Term = Callable[[Step], float]


class EpisodeReward:
    """Make a new one for each episode. It takes the fields of a `Step`, as float32 arrays."""

    def __init__(self, rig: Rig) -> None:
        self._rigs, self._memory = boxed(rig.record), np.zeros(MEMORY_SIZE)
        terms = rig.settings.reward.extra_terms()
        self._extra_terms = [(weight, make(rig.settings)) for weight, make in terms]

    def __call__(
        self,
        before: Array,
        action: Array,
        after: Array,
        miss: float,
        is_success: bool,
        is_terminal: bool,
    ) -> float:
        ending = miss, is_success, is_terminal
        reward = _reward_boxed(self._rigs, before, action, after, *ending, self._memory)
        for weight, term in self._extra_terms:
            bounded = np.nan_to_num(action, posinf=0, neginf=0).clip(-1, 1)
            reward += weight * term(
                Step(before.tolist(), bounded.tolist(), after.tolist(), *ending)
            )
        return float(reward)


@helper
def unshaped_reward(
    rig: Record, action: Array, after: Array, miss: float, is_success: bool, memory: Array
) -> float:
    effort = 0.0
    for value in action:
        effort += min(value * value, 1.0) if abs(value) < np.inf else 0.0
    own = hooks.reward(rig, after, miss, is_success, memory)
    return float(own - rig.reward.effort * effort / len(action))


@kernel
def _reward_boxed(
    rigs: Array,
    before: Array,
    action: Array,
    after: Array,
    miss: float,
    is_success: bool,
    is_terminal: bool,
    memory: Array,
) -> float:
    """With Ng, Harada and Russell's shaping.

    A terminal state has no potential, or ending there would pay. A time-out keeps its potential,
    because learners bootstrap from it.
    """
    rig = rigs[0]
    future = 0.0 if is_terminal else rig.reward.discount * hooks.potential(rig, after)
    shaping = rig.reward.shaping * (future - hooks.potential(rig, before))
    return float(unshaped_reward(rig, action, after, miss, is_success, memory) + shaping)


def derive_rewards(
    rig: Rig,
    observations: Array,
    actions: Array,
    misses: Array,
    is_terminated: bool,
    is_success: bool,
) -> Array:
    """What the environment would have paid for each step of a finished episode."""
    observations, actions = (
        np.array(each, np.float32, order="C") for each in (observations, actions)
    )
    reward, last = EpisodeReward(rig), len(actions)
    rows = zip(observations, actions, observations[1:], misses.tolist(), strict=False)
    rewards = [
        reward(*row, is_success and step == last, is_terminated and step == last)
        for step, row in enumerate(rows, start=1)
    ]
    return np.array(rewards, np.float32)
