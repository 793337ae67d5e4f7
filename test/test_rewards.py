import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rl_robot.tasks.observation import BALL_OFFSET, OBSERVATION_SIZE

from rl_robot.tasks.rewards import TERMS, Step, episode_reward, potential
from rl_robot.tasks.settings import RewardSettings, TaskSettings

HANGING = [0.0] * OBSERVATION_SIZE
HANGING[BALL_OFFSET + 2] = -0.4


def task_with(**weights):
    return TaskSettings(reward=dict.fromkeys(TERMS, 0) | weights)


def step(miss=math.inf, is_caught=False, action=(0, 0, 0)):
    return Step(HANGING, action, HANGING, miss, is_caught, is_caught)


def test_every_term_has_a_weight():
    assert set(RewardSettings.model_fields) == {*TERMS, "discount", "extra"}


def test_terms_have_their_published_values_and_weights():
    reward = episode_reward(task_with(kober_peters=2, catch=5, effort=0.3))
    assert reward(step()) == 0
    assert reward(step(miss=0.1)) == pytest.approx(2 / math.e)
    assert reward(step(action=(1, -1, 0))) == pytest.approx(-0.2)
    assert reward(step(is_caught=True)) == 5


@given(st.lists(st.floats(0.016, 0.5), max_size=50))
def test_passing_the_rim_again_and_again_pays_less_than_a_catch(misses):
    passes, catch = (episode_reward(task_with(kober_peters=1)) for _ in range(2))
    assert sum(passes(step(miss)) for miss in misses) < catch(step(0.015))


@given(st.integers(0, 999), st.integers(1, 30), st.booleans())
def test_shaping_adds_only_the_potentials_of_the_ends(seed, steps, is_terminal):
    task = task_with(shaping=1, discount=0.9)
    seen = np.random.default_rng(seed).uniform(-0.4, 0.4, (steps + 1, OBSERVATION_SIZE))
    seen[:, -1] = 0
    reward = episode_reward(task)
    total = sum(
        0.9**t
        * reward(
            Step(seen[t], (0, 0, 0), seen[t + 1], math.inf, False, is_terminal and t == steps - 1)
        )
        for t in range(steps)
    )
    final = 0 if is_terminal else 0.9**steps * potential(task, seen[-1])
    assert total == pytest.approx(final - potential(task, seen[0]))


def test_a_hanging_ball_has_no_potential():
    assert potential(TaskSettings(), HANGING) == 0
