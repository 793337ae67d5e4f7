"""Engineered rewards. `RewardSettings` holds each term's weight under the term's name."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import helper
from rl_robot.robots.ball import GRAVITY
from rl_robot.tasks.observation import AIM, BALL_OFFSET, BALL_VELOCITY, IN_CUP
from rl_robot.tasks.settings import TaskSettings

KOBER_PETERS_ALPHA = 100.0  # 1/m²
# A ball that leaves its circle to fall through the centre has the energy of 0.87 lengths above it.
ENOUGH_ENERGY = 1.87  # string lengths above the lowest point

Numbers = Sequence[float] | Array


@dataclass(frozen=True)
class Step:
    """What a reward term may ask about one control step."""

    observation: Sequence[float]
    action: Sequence[float]
    next_observation: Sequence[float]
    miss: float  # m off the cup's centre, if the ball fell past the rim's height; else infinite
    is_caught: bool
    is_terminal: bool  # false for a time-out


Term = Callable[[Step], float]
TermFactory = Callable[[TaskSettings], Term]  # called anew for each episode


def kober_peters(task: TaskSettings) -> Term:
    return _best_so_far(lambda step: closeness(step.miss))


def approach(task: TaskSettings) -> Term:
    """The highest potential reached. Unlike the others, it ranks swings that miss by far."""
    return _best_so_far(lambda step: potential(task, step.next_observation))


def catch(task: TaskSettings) -> Term:
    return lambda step: float(step.is_caught)


def effort(task: TaskSettings) -> Term:
    return lambda step: -mean_square(step.action)


def shaping(task: TaskSettings) -> Term:
    """Ng, Harada and Russell's term.

    A terminal state has no potential, or ending there would pay. A time-out keeps its potential,
    because learners bootstrap from it.
    """

    def term(step: Step) -> float:
        after = 0.0 if step.is_terminal else potential(task, step.next_observation)
        return task.reward.discount * after - potential(task, step.observation)

    return term


def potential(task: TaskSettings, observation: Sequence[float]) -> float:
    return swing_potential(observation, task.rig.string_length, task.rig.cup_depth)


@helper
def swing_potential(observation: Numbers, length: float, cup_depth: float) -> float:
    """From 0 for a hanging ball to 1 in the cup: half for energy, half for a well aimed flight."""
    if observation[IN_CUP]:
        return 1.0
    height = observation[BALL_OFFSET + 2] + length
    x, y, rise = observation[BALL_VELOCITY : BALL_VELOCITY + 3]
    energy = (height + (x * x + y * y + rise * rise) / (2 * GRAVITY)) / (ENOUGH_ENERGY * length)
    apex = (height + max(rise, 0.0) ** 2 / (2 * GRAVITY)) / (length + cup_depth)
    aim = 1 - math.hypot(observation[AIM], observation[AIM + 1])
    return (min(energy, 1.0) + min(apex, 1.0) ** 4 * aim) / 2


@helper
def closeness(miss: float) -> float:
    return math.exp(-KOBER_PETERS_ALPHA * miss**2)


@helper
def mean_square(action: Numbers) -> float:
    total = 0.0
    for value in action:
        total += value * value
    return total / len(action)


def _best_so_far(score: Term) -> Term:
    """Pay only what a step adds to the episode's best score, so that repeating earns nothing."""
    best = 0.0

    def term(step: Step) -> float:
        nonlocal best
        gain = max(score(step) - best, 0.0)
        best += gain
        return gain

    return term


TERMS: dict[str, TermFactory] = {
    term.__name__: term for term in (kober_peters, approach, catch, effort, shaping)
}


def episode_reward(task: TaskSettings) -> Term:
    """The weighted sum of the terms. Make a new one for each episode."""
    ours = [(getattr(task.reward, name), factory) for name, factory in TERMS.items()]
    terms = [(weight, make(task)) for weight, make in ours + task.reward.extra_terms() if weight]
    return lambda step: sum(weight * term(step) for weight, term in terms)


def derive_rewards(
    task: TaskSettings,
    observations: Array,
    actions: Array,
    misses: Array,
    is_terminated: bool,
    is_caught: bool,
) -> Array:
    """What the environment would have paid for each step of a finished episode."""
    seen, reward, last = observations.tolist(), episode_reward(task), len(actions)
    rows = zip(seen, actions.tolist(), seen[1:], misses.tolist(), strict=False)
    rewards = [
        reward(Step(*row, is_caught and step == last, is_terminated and step == last))
        for step, row in enumerate(rows, start=1)
    ]
    return np.array(rewards, np.float32)
