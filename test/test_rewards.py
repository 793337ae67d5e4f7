import functools
import math

import numpy as np
import pytest
from conftest import make_rig
from hypothesis import given
from hypothesis import strategies as st

from rl_robot.tasks.rewards import EpisodeReward

TERMS = "kober_peters", "approach", "catch", "effort", "shaping"
RIG = make_rig(*(f"reward.{term}=0" for term in TERMS))
HANGING = np.zeros(RIG.observation_size, np.float32)
HANGING[RIG.entries["ball_offset"]] = 0, 0, -0.4


@functools.cache
def rig_with(**weights):
    return RIG.changed({f"reward.{name}": weight for name, weight in weights.items()})


def step(miss=math.inf, is_caught=False, action=(0, 0, 0), after=HANGING):
    return HANGING, np.array(action, np.float32), after, miss, is_caught, is_caught


def potential(observation):
    return RIG.task.potential(RIG.record, observation)


def test_without_its_weight_no_term_pays():
    assert set(RIG.settings.reward.model_dump()) == {*TERMS, "discount", "extra"}
    assert EpisodeReward(RIG)(*step(0.0, True, (1, 1, 1), HANGING + 1)) == 0


def test_terms_have_their_published_values_and_weights():
    reward = EpisodeReward(rig_with(kober_peters=2, catch=5, effort=0.3))
    assert reward(*step()) == 0
    assert reward(*step(miss=0.1)) == pytest.approx(2 / math.e)
    assert reward(*step(action=(1, -1, 0))) == pytest.approx(-0.2)
    assert reward(*step(is_caught=True)) == 5


@given(st.lists(st.floats(0.016, 0.5), max_size=50))
def test_passing_the_rim_again_and_again_pays_less_than_a_catch(misses):
    passes, catch = (EpisodeReward(rig_with(kober_peters=1)) for _ in range(2))
    assert sum(passes(*step(miss)) for miss in misses) < catch(*step(0.015))


@given(st.integers(0, 999), st.integers(1, 30), st.booleans())
def test_shaping_adds_only_the_potentials_of_the_ends(seed, steps, is_terminal):
    shape = steps + 1, RIG.observation_size
    states = np.random.default_rng(seed).uniform(-0.4, 0.4, shape).astype(np.float32)
    states[:, RIG.entries["in_cup"]] = 0
    reward, still = EpisodeReward(rig_with(shaping=1, discount=0.9)), np.zeros(3, np.float32)
    total = sum(
        0.9**t
        * reward(states[t], still, states[t + 1], math.inf, False, is_terminal and t == steps - 1)
        for t in range(steps)
    )
    final = 0 if is_terminal else 0.9**steps * potential(states[-1])
    assert total == pytest.approx(final - potential(states[0]), abs=1e-6)


def test_a_hanging_ball_has_no_potential():
    assert potential(HANGING) == pytest.approx(0, abs=1e-7)
