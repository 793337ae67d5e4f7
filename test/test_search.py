"""Gradient-free search: its strategies, its copies on actors, and its episodes on the model."""

import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import rankdata

import rl_robot
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.core.packing import Message, pack, unpack
from rl_robot.core.state_messages import decode_state, encode_state
from rl_robot.methods.guided.teacher import episodes_of
from rl_robot.methods.search.cma_es import CmaEs
from rl_robot.methods.search.es import EvolutionStrategy, centred_ranks
from rl_robot.methods.search.ga import GeneticAlgorithm, RandomSearch
from rl_robot.methods.search.method import SearchMethod, has_stalled
from rl_robot.methods.search.on_model import ModelEpisodes
from rl_robot.methods.search.runner import TrialRunner
from rl_robot.methods.search.settings import METHODS, SearchSettings
from rl_robot.methods.search.space import make_space
from rl_robot.methods.trials import OutOfStep, Trials
from rl_robot.planning.model import _step_worlds, roll_out, start_worlds, world_layout
from rl_robot.problems.factory import make_problem
from rl_robot.replay.buffer import make_replay
from rl_robot.replay.experience import Outcome
from rl_robot.runtime.actor import Actor, Job
from rl_robot.tasks.paddle_juggle.task import PaddleJuggle

PEAK = np.array([1.0, -0.5, 0.25, 0.0, -1.0])
CURVATURE = np.diag([1.0, 2, 3, 4, 5]) + 0.5


def quadratic(vectors):
    return -np.einsum("...i,ij,...j", vectors - PEAK, CURVATURE, vectors - PEAK)


class Harness:
    """A method, and what a trainer does with it."""

    def __init__(self, method, env="CartPole-v1", **search):
        search = {"population": 8, "episodes": 2} | search
        self.settings = Settings(method=method, env=env, search=search)
        self.problem = make_problem(self.settings)
        self.method = SearchMethod(self.settings, self.problem, np.random.default_rng(0))

    def runner(self):
        return TrialRunner(self.settings, self.problem)

    def trials(self):
        """The next generation, as it arrives over a wire."""
        while not isinstance(trials := self.method.explore(), Trials):
            replay = make_replay(self.settings)
            with closing(self.problem.make_environment()) as environment:
                replay.add([Actor(environment).run(Job(trials[0], [], step_limit=20), 0)])
            self.method.review(replay)
        news, snapshot = (Message(*unpack(pack(*each))) for each in (trials.news, trials.snapshot))
        return replace(trials, news=news, snapshot=snapshot, step_limit=40)


def test_the_es_gradient_converges_to_the_exact_one_on_a_quadratic():
    exact = 2 * CURVATURE @ PEAK

    def error(population, seed):
        strategy = EvolutionStrategy(SearchSettings(population=population), np.zeros(5), seed)
        estimate = strategy.gradient(quadratic(strategy.ask(range(population))))
        return np.sum((estimate - exact) ** 2) / np.sum(exact**2)

    for population in (100, 1000, 10_000, 100_000):
        # The relative variance is (dimensions + 1) / pairs, and there is no bias.
        errors = [error(population, seed) for seed in range(20)]
        assert np.mean(errors) == pytest.approx(6 / (population / 2), rel=0.5)


@pytest.mark.parametrize("seed", range(5))
def test_ranks_agree_with_scipy_on_ties(seed):
    fitness = np.random.default_rng(seed).integers(6, size=20).astype(float)
    assert centred_ranks(fitness) == pytest.approx((rankdata(fitness) - 1) / 19 - 0.5)


@pytest.mark.parametrize(
    ("kind", "noise", "tolerance"),
    [
        (EvolutionStrategy, 0.1, 0.1),
        (CmaEs, 0.1, 1e-3),
        (GeneticAlgorithm, 0.05, 0.1),
        (RandomSearch, 1.0, 0.8),
    ],
)
def test_each_strategy_finds_the_peak(kind, noise, tolerance):
    strategy = kind(SearchSettings(population=32, noise=noise), np.zeros(5), 0)
    for _ in range(200):
        strategy.tell(quadratic(strategy.ask(range(32))))
    assert np.linalg.norm(strategy.best() - PEAK) < tolerance


@pytest.mark.parametrize("kind", [EvolutionStrategy, CmaEs, GeneticAlgorithm])
def test_a_strategy_goes_on_from_a_checkpoint_as_it_would_have(kind):
    strategies = [kind(SearchSettings(population=8), np.zeros(5), 0)]
    for generation in range(10):
        if generation == 5:
            strategies.append(kind(SearchSettings(population=8), np.zeros(5), 0))
            strategies[1].load_state(decode_state(encode_state(strategies[0].state())))
        for strategy in strategies:
            strategy.tell(quadratic(strategy.ask(range(8))))
    assert np.array_equal(*(strategy.ask(range(8)) for strategy in strategies))


def test_one_lucky_try_does_not_make_an_elite():
    strategy = GeneticAlgorithm(SearchSettings(population=8), np.zeros(5), 0)
    lucky = strategy.ask(range(8))[5]
    strategy.tell(np.array([1.0, 0, 0, 0, 0, 9, 0, 0]))
    assert np.array_equal(strategy.ask(range(2)), [np.zeros(5), lucky])
    strategy.tell(np.array([1.0, 0, 0, 0, 0, 0, 0, 0]))
    assert not strategy.best().any()


def test_cma_es_leaves_no_file_and_no_mark_on_the_global_generator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = repr(np.random.get_state())  # noqa: NPY002
    strategy = CmaEs(SearchSettings(population=8), np.zeros(5), 0)
    for _ in range(20):
        strategy.tell(quadratic(strategy.ask(range(8))))
    assert repr(np.random.get_state()) == before  # noqa: NPY002
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("method", "env", "search"),
    [
        *((name, "CartPole-v1", {}) for name in METHODS),
        ("cma-es", "Pendulum-v1", {"policy": "network", "layers": [128]}),
        ("es", None, {}),
        ("ga", None, {"policy": "primitive"}),
        ("es", None, {"simulator": "pybullet", "population": 4, "episodes": 1}),
    ],
)
def test_outcomes_do_not_depend_on_who_runs_which_part(method, env, search):
    harness = Harness(method, env, restart_generations=2, **search)
    random = np.random.default_rng(0)
    with closing(harness.runner()) as steady, closing(harness.runner()) as fitful:
        for generation in range(7):
            trials = harness.trials()
            bare, count = replace(trials, snapshot=None), len(trials.seeds)
            outcomes = steady.run(bare)
            assert len(outcomes) == count
            assert max(outcome.steps for outcome in outcomes) <= trials.step_limit
            if generation in (3, 6):
                cut = int(random.integers(1, count))
                with pytest.raises(OutOfStep):
                    fitful.run(bare)
                assert fitful.run(trials.part(cut, count)) == outcomes[cut:]
            if generation in (3, 4, 6):  # a restored copy also goes on as the others do
                assert fitful.run(bare.part(0, cut)) == outcomes[:cut]
            harness.method.rank(outcomes)


@pytest.mark.parametrize("method", METHODS)
def test_news_does_not_grow_with_the_policy(method):
    def sizes(width):
        harness = Harness(method, policy="network", layers=[width])
        for _ in range(4):
            trials = harness.trials()
            yield {name: array.shape for name, array in trials.news.arrays.items()}
            harness.method.rank([Outcome(1, seed % 7, False, 0) for seed in trials.seeds])

    assert list(sizes(2)) == list(sizes(200))


def test_a_runner_with_other_settings_says_so():
    harness = Harness("ga", policy="network")
    harness.settings = harness.settings.model_copy(update={"seed": 1})
    with pytest.raises(RuntimeError, match="cannot repeat"):
        harness.runner().run(harness.trials())


@pytest.mark.parametrize(("is_success", "restarts"), [(False, 2), (True, 0)])
def test_a_search_restarts_when_it_stalls_short_of_success(is_success, restarts):
    harness = Harness("es", restart_generations=3)
    for _ in range(12):
        outcomes = [Outcome(1, 1.0, is_success, 0) for _ in harness.trials().seeds]
        metrics = harness.method.rank(outcomes)
    assert metrics["restarts"] == restarts
    assert not has_stalled(list(range(12)), 3)


def test_a_simulation_that_blows_up_spoils_no_parameter():
    harness = Harness("es")
    outcomes = [Outcome(1, float(n), False, 0) for n in range(len(harness.trials().seeds))]
    outcomes[3] = Outcome(1, np.nan, False, 0)
    assert harness.method.rank(outcomes)["best_fitness"] == 14.5
    assert np.isfinite(harness.method.policy().act(np.zeros(4))).all()


def guidance_of(rig, conditions, actions):
    """The task's own function, uncompiled, along an episode that these actions repeat."""
    worlds, memory, total = np.zeros(1, world_layout(rig.layouts)), np.zeros(4), 0.0
    rows, misses = np.zeros((1, rig.observation_size), np.float32), np.zeros(1)
    start_worlds(worlds, rig.record, conditions, rows)
    for action in actions:
        _step_worlds(worlds, rig.record, action, rows, misses, np.zeros(1, bool))
        referee = worlds[0].attempt.referee
        total += rig.task.guidance(rig.record, referee, rows[0], misses[0], memory)
    return total


@pytest.mark.parametrize(
    ("task", "policy"),
    [
        *(("ball-in-cup", policy) for policy in ("network", "linear", "primitive")),
        ("paddle-juggle", "primitive"),
    ],
)
def test_the_kernel_repeats_a_policy_stepped_from_python_and_its_rewards(task, policy, monkeypatch):
    monkeypatch.setattr(PaddleJuggle, "wait", (0, 0))  # for a primitive of another size
    settings = Settings(method="es", task=task, search={"policy": policy}, episode={"duration": 2})
    problem, random = make_problem(settings), np.random.default_rng(0)
    rig, space = problem.rig, make_space(settings, problem)
    episodes = ModelEpisodes(rig, space, 0)
    normaliser = random.normal([[0], [1]], 0.2, (2, problem.observation_size)).astype("f")
    for seed in range(5):
        vector = random.normal(space.start(random), 0.2).astype("f")
        (outcome,) = episodes.run(vector[None], normaliser, [seed], problem.episode_steps)
        act = space.policy(vector, normaliser).start()
        conditions = episodes.conditions[seed : seed + 1]
        tried = roll_out(rig, conditions, lambda _, __, rows, act=act: act(rows))
        (episode,) = episodes_of(rig, tried, 1)
        guidance = guidance_of(rig, conditions, episode.actions[:, None])
        assert outcome.steps == len(episode.actions)
        assert outcome.total_reward == pytest.approx(episode.rewards.sum() + guidance, abs=1e-3)


@pytest.mark.parametrize(
    ("values", "key"),
    [
        ({"reward": {"shaping": 1}}, "reward.shaping"),
        ({"env": "Pendulum-v1", "search": {"policy": "primitive"}}, "search.policy"),
        ({"task": "paddle-juggle", "search": {"policy": "primitive"}}, "released.*search.policy"),
    ],
)
def test_what_cannot_work_is_refused_by_name(values, key):
    settings = Settings(method="es", **values)
    with pytest.raises(InputError, match=key):
        SearchMethod(settings, make_problem(settings), np.random.default_rng(0))


def test_es_learns_cart_pole_without_pytorch(tmp_path):
    script = (
        "import rl_robot, sys; "
        "changes = {'training.evaluation_episodes': 10}; "
        f"run = rl_robot.train(changes, method='es', env='CartPole-v1', out={str(tmp_path)!r}); "
        "sys.exit(run['status'] != 'learned' or 'torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
    assert rl_robot.load_policy(tmp_path).policy.kind == "discrete"
