"""Tabular methods, against linear programs, closed forms and values worked by hand."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.methods.tabular.dynamic_programming import policy_iteration, q_iteration
from rl_robot.methods.tabular.model import ENDED, Counts, Model, Steps
from rl_robot.methods.tabular.q_learning import QTable
from rl_robot.methods.tabular.settings import METHODS
from rl_robot.policies.policy_file import read_policy, save_policy
from rl_robot.policies.table import Grid, TablePolicy
from rl_robot.problems.factory import make_problem
from rl_robot.replay.buffer import make_replay
from rl_robot.replay.experience import Episode
from rl_robot.runtime.evaluator import evaluate
from rl_robot.runtime.local import LocalActors
from rl_robot.runtime.trainer import Trainer

CHAIN = "env=rl_robot/Chain-v0"
CHAIN_BUDGET = "training.steps=20000"
seeds = st.integers(0, 2**32)


def make_trainer(method, *assignments):
    settings = load_settings([], [f"method={method}", *assignments])
    problem, replay = make_problem(settings), make_replay(settings)
    actors = LocalActors(settings, problem, replay)
    return Trainer(settings, problem, actors, replay)


def train(method, *assignments):
    trainer = make_trainer(method, *assignments)
    list(trainer.run())
    return trainer


def programmed_values(name, discount):
    """The least values that no action can improve on."""
    table = gymnasium.make(name).unwrapped.P
    pairs = [(state, outcomes) for state in table for outcomes in table[state].values()]
    gains, rewards = np.zeros((len(pairs), len(table))), np.zeros(len(pairs))
    for row, (state, outcomes) in enumerate(pairs):
        gains[row, state] = -1
        for chance, successor, reward, terminated in outcomes:
            gains[row, successor] += chance * discount * (not terminated)
            rewards[row] += chance * reward
    return linprog(np.ones(len(table)), sparse.csr_array(gains), -rewards, bounds=(None, None)).x


@pytest.mark.parametrize("method", ["q-iteration", "policy-iteration"])
@pytest.mark.parametrize("name", ["FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4"])
def test_planners_match_a_linear_program(method, name):
    trainer = train(method, f"env={name}")
    expected = programmed_values(name, trainer.settings.reward.discount)
    assert np.abs(trainer.method.q_values().max(axis=1) - expected).max() < 1e-6
    assert trainer.steps == 0
    assert trainer.status in ("learned", "finished")


@pytest.mark.parametrize("method", ["q-iteration", "policy-iteration"])
def test_planners_find_the_shortest_path_in_an_estimated_model(method):
    task = "env=FrozenLake-v1", "gym.arguments.is_slippery=false", "tabular.model=estimated"
    trainer = train(method, *task)
    assert trainer.steps > 0
    assert trainer.method.q_values()[0].max() == pytest.approx(0.99**5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["rmax", "e3", "psrl", "q-learning"])
def test_planned_exploration_solves_the_chain_and_epsilon_greedy_does_not(method, seed):
    trainer = train(method, CHAIN, CHAIN_BUDGET, f"seed={seed}")
    score = evaluate(trainer.best[0], trainer.problem, 1, seed).mean_return
    assert score < 0.1 if method == "q-learning" else score == 10


def test_optimistic_initial_values_solve_the_chain():
    optimism = "tabular.initial_value=100", "learner.epsilon=0", "learner.epsilon_steps=1"
    assert train("q-learning", CHAIN, CHAIN_BUDGET, *optimism).status == "learned"


def test_e3_exploits_once_the_unknown_is_too_far():
    method = train("e3", CHAIN, "gym.arguments.states=3").method
    unknown = np.array([[False, False], [False, False], [True, False]])
    assert method.plan(unknown).argmax(axis=1).tolist() == [1, 1, 0]
    method.settings = load_settings([], ["tabular.escape_chance=0.99"])  # above 0.99 squared
    assert method.plan(unknown).argmax(axis=1).tolist() == [1, 1, 1]


def test_psrl_draws_from_the_dirichlet_posterior():
    method = make_trainer("psrl", CHAIN, "tabular.prior_visits=1e-9").method
    method.observe(Steps(np.zeros(4, int), np.zeros(4), np.array([1, 1, 1, 2])))
    chances = [method.draw_model().transitions[0, 1] for _ in range(1000)]
    assert np.mean(chances) == pytest.approx(3 / 4, abs=0.02)  # Beta(3, 1)
    assert np.var(chances) == pytest.approx(3 / 80, rel=0.15)


@given(seeds, st.integers(1, 8), st.integers(1, 4), st.floats(0.1, 0.95))
def test_potential_shaping_leaves_the_optimal_policy_unchanged(seed, cells, choices, discount):
    random, shape = np.random.default_rng(seed), (cells, choices)
    pairs, successors = np.mgrid[: cells * choices, ENDED:cells].reshape(2, -1)
    rewards, weights = random.normal(size=len(pairs)), random.exponential(size=len(pairs))
    potential = np.append(10 * random.normal(size=cells), 0)  # none after the end
    shaped = rewards + discount * potential[successors] - potential[pairs // choices]
    before = policy_iteration(Model.of(shape, Steps(pairs, rewards, successors), weights), discount)
    after = q_iteration(Model.of(shape, Steps(pairs, shaped, successors), weights), discount)
    assert (after.argmax(axis=1) == before.argmax(axis=1)).all()
    assert after == pytest.approx(before - potential[:-1, None], abs=1e-8)


def test_td_evaluation_converges_to_the_exact_values():
    random, discount = np.random.default_rng(0), 0.7
    chances, followed = random.dirichlet(np.ones(3), 6), random.dirichlet(np.ones(2), 3)
    rewards, pairs = random.normal(size=6), random.integers(6, size=60_000)
    successors = (random.random((len(pairs), 1)) > chances.cumsum(axis=1)[pairs]).sum(axis=1)
    table = QTable(np.zeros((3, 2)), discount, step_exponent=0.7)
    table.update(Steps(pairs, rewards[pairs], successors), followed)
    between_pairs = (chances[:, :, None] * followed).reshape(6, 6)
    exact = np.linalg.solve(np.eye(6) - discount * between_pairs, rewards)
    assert table.q_values.ravel() == pytest.approx(exact, abs=0.03)


@pytest.mark.parametrize(
    ("backup", "is_terminated", "last", "first"),
    [
        ("greedy", False, 2 + 0.5 * 4, 1 + 0.5 * 4),
        ("greedy", True, 2, 1 + 0.5 * 2),
        ("td", False, 2 + 0.5 * 2, 1 + 0.5 * 1.5),  # epsilon is still 1, so the mean
    ],
)
def test_the_q_update_by_hand(backup, is_terminated, last, first):
    settings = "reward.discount=0.5", "tabular.step_exponent=1", f"tabular.backup={backup}"
    method = make_trainer("q-learning", CHAIN, *settings).method
    method.q_values()[2] = 4, 0
    episode = Episode(np.c_[[0.0, 1, 2]], np.ones((2, 1)), np.array([1.0, 2]), is_terminated)
    method.observe(method.steps_of(episode))
    assert method.q_values()[:2].tolist() == [[0, first], [0, last]]
    method.observe(Steps(np.array([1]), np.array([7.0]), np.array([ENDED])))
    assert method.q_values()[0, 1] == (first + 7) / 2


def test_counts_by_hand():
    counts = Counts((2, 1))
    counts.add(Steps(np.array([0, 0]), np.array([1.0, 2]), np.array([1, ENDED])))
    counts.add(Steps(np.array([0, 0]), np.array([3.0, 6]), np.array([1, 0])))
    assert counts.model().transitions.toarray().tolist() == [[0.25, 0.5], [0, 0]]
    assert counts.model().rewards.tolist() == [[3], [0]]


def small_policy():
    grid = Grid(3, np.array([2, 0]), np.array([[0.0, 1], [-3, 3]]), np.array([2, 3]))
    return TablePolicy(grid, np.arange(12).reshape(6, 2), np.arange(12.0)[:, None])


def test_a_table_takes_turns_and_brakes():
    act = small_policy().start()
    assert [act(np.array([0, 0, 0.7])).item() for _ in range(3)] == [8, 9, 8]
    assert act(np.array([1e30, 0, -1e30])) == 4
    assert np.isnan(act(np.array([[np.nan, 0, 0], [0, np.inf, 0]]))).all()


@given(seeds)
def test_a_batch_acts_as_its_episodes_do_alone(seed):
    observations = np.random.default_rng(seed).normal(size=(10, 4, 3))
    together = np.array(list(map(small_policy().start(), observations)))
    for episode in range(4):
        alone = list(map(small_policy().start(), observations[:, episode]))
        assert np.array_equal(together[:, episode], alone)


@pytest.mark.parametrize("name", ["entries", "ranges", "bins", "table", "choices"])
def test_a_damaged_table_is_refused(name):
    arrays = small_policy().arrays()
    with pytest.raises(ValueError, match="does not fit"):
        TablePolicy.from_arrays(arrays | {name: arrays[name][1:]})


def test_each_tuple_of_numbers_has_its_own_cell():
    grid = make_trainer("rmax", "env=Blackjack-v1").method.grid
    assert grid.cells(np.array(list(np.ndindex(32, 11, 2)))).tolist() == list(range(grid.size))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_on_ball_in_cup(method, tmp_path):
    short = "training.attempts=2", "training.evaluation_episodes=1", "tabular.bins=2"
    trainer = train(method, *short)
    save_policy(tmp_path / "policy", trainer.best[0], trainer.problem, trainer.settings)
    policy, problem, _ = read_policy(tmp_path / "policy")
    assert np.array_equal(policy.table, trainer.best[0].table)
    assert evaluate(policy, problem, 1, 0).limit_violations == 0


@pytest.mark.parametrize(
    ("key", "assignments"),
    [
        ("learner.dueling", [CHAIN, "learner.dueling=true"]),
        ("learner.exploration", [CHAIN, "learner.exploration=pink"]),
        ("reward.discount", [CHAIN, "reward.discount=1"]),
        ("gym.one_hot", [CHAIN, "gym.one_hot=true"]),
        ("states", [CHAIN, "gym.arguments.states=1"]),
        ("tabular.model", [CHAIN, "tabular.model=known", "gym.action_repeat=2"]),
        ("tabular.bins", ["env=CartPole-v1", "tabular.bins=10000"]),
        ("tabular.entries", ["env=CartPole-v1", "tabular.entries=[4]"]),
        ("tabular.ranges", ["env=CartPole-v1", "tabular.ranges=[[0, 1]]"]),
    ],
)
def test_nonsense_is_refused_by_name(key, assignments):
    with pytest.raises(InputError, match=key):
        make_trainer("q-iteration", *assignments)


def test_no_tabular_method_imports_pytorch():
    modules = ", ".join(entry.location.partition(":")[0] for entry in METHODS.values())
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0
