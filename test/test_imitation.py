"""Learning from demonstrations: the parts against hand-worked values, then short whole runs."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import make_rig, rl_robot
from scipy.stats import multivariate_normal

import rl_robot as api
from rl_robot.config.loader import load_settings
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.methods.actor_critic.sac import SacMethod
from rl_robot.methods.guided.gps import objective
from rl_robot.methods.guided.guides import Guide
from rl_robot.methods.guided.scripted import generate_demonstrations
from rl_robot.methods.imitation.bc import is_carried
from rl_robot.methods.imitation.irl import TOP_VALUE, InverseRl, learned_returns
from rl_robot.methods.imitation.offline import Iql, copies_by_return
from rl_robot.methods.imitation.power import Power, fit_primitive
from rl_robot.methods.imitation.settings import ImitationSettings
from rl_robot.methods.parts.distributions import Gaussian
from rl_robot.methods.parts.off_policy import replay_updates
from rl_robot.methods.settings import LearnerSettings
from rl_robot.planning.ilqr import Tether, action_covariances, optimise
from rl_robot.planning.model import roll_out
from rl_robot.planning.planner import plan_motion
from rl_robot.policies.policy_file import read_policy
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.replay.buffer import ReplayBuffer, make_replay
from rl_robot.replay.demonstrations import load_demonstrations, save_demonstrations
from rl_robot.replay.experience import Batch, Episode
from rl_robot.runtime.evaluator import evaluate
from rl_robot.simulation.conditions import draw_conditions


def random(seed=0):
    return np.random.default_rng(seed)


def generated(tmp_path_factory, rig, count, failures):
    folder = tmp_path_factory.mktemp("demos")
    save_demonstrations(folder, generate_demonstrations(rig, count, failures, seed=1), rig)
    return folder


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, rig):
    return generated(tmp_path_factory, rig, 100, 0.5)


@pytest.fixture(scope="module")
def one_miss(tmp_path_factory):
    return generated(tmp_path_factory, make_rig("episode.start_angle=0"), 1, 1)


@pytest.fixture(scope="module")
def plan(rig):
    return plan_motion(rig, 2, random())[0]


def train(folder, *arguments):
    options = "--json", "--set=training.gif=false", "--out", folder / "run"
    process = rl_robot("train", *options, *arguments)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def constant_replay(value):
    replay, steps = ReplayBuffer(9, 1, 0.9, random()), np.full((4, 2), value, np.float32)
    replay.add([Episode(steps, steps[1:], steps[1:, 0], False)])
    return replay


def test_half_of_each_batch_is_shown():
    drawn, sources = [], [constant_replay(1), constant_replay(2)]
    replay_updates(sources, 21, Settings(), lambda batch: drawn.append(batch) or batch.returns)
    assert len(drawn) == 21
    for batch in drawn:
        for column in (batch.returns, batch.observations[:, 1], batch.actions[:, 0]):
            assert column.tolist() == [1] * 128 + [2] * 128


def test_the_generated_share_misses(mixed, rig):
    shown = list(load_demonstrations(mixed, rig))
    assert sum(each.is_success for each in shown) == 50
    assert all(each.is_success or each.misses.min() > 0.05 for each in shown)


def test_a_task_whose_horizon_recedes_has_scripted_demonstrations(tmp_path):
    rig = make_rig("task=paddle-juggle", "episode.duration=3")
    success, miss = generate_demonstrations(rig, 2, 0.5, seed=1)
    assert (success.is_success, miss.is_success, miss.is_terminated) == (True, False, True)
    heights = success.observations[-50:, rig.entries["ball_offset"]][:, 2]
    assert heights.min() < 0.07 < 0.15 < heights.max()
    assert np.isfinite(success.misses).sum() >= 5
    save_demonstrations(tmp_path / "demos", [success], rig)
    for method in ("gps", "power"):
        with pytest.raises(InputError, match=f"{method} learns one motion.*paddle-juggle is not"):
            api.train(
                {"task": "paddle-juggle"},
                method=method,
                demos=tmp_path / "demos",
                out=tmp_path / "run",
            )
    assert not (tmp_path / "run").exists()


def test_cloning_leaves_out_just_the_steps_with_the_ball_in_the_cup(mixed, rig):
    states = np.concatenate([each.observations for each in load_demonstrations(mixed, rig)])
    is_in_cup = states[:, rig.entries["in_cup"]].any(axis=1)
    assert 0 < is_in_cup.mean() < 1
    np.testing.assert_array_equal(is_carried(rig, states), is_in_cup)


def test_iqls_losses_are_as_worked_by_hand():
    imitation = ImitationSettings(expectile=0.7, advantage_scale=0.5)
    learner = Iql(4, 1, LearnerSettings(), random(), imitation)
    for network, outputs in ((learner.target_critics, [3.0, 2.0]), (learner.actor, [0.0])):
        network.flat.zero_()
        network.flat[:, -1] = torch.tensor(outputs)
    learner.value.flat.zero_()
    for value, wanted in ((1.0, (0.7, math.exp(2))), (4.0, (0.3 * 4, math.exp(-4)))):
        learner.value.flat[0, -1] = value
        value_loss, actor_loss = learner.losses(torch.eye(4), torch.full((4, 1), 0.525))
        assert (value_loss.item(), actor_loss.item() / 0.5) == pytest.approx(wanted, rel=1e-5)


def test_episodes_are_drawn_by_a_softmax_of_their_returns():
    copies = copies_by_return(np.repeat([0.0, 4.0], 100), temperature=1 / math.log(5))
    assert np.bincount(copies // 100).tolist() == [40, 200]
    assert set(copies_by_return(np.ones(7), 0.1)) == set(range(7))


def test_the_divergence_matches_pytorchs():
    values = torch.randn(4, 5, 3, generator=torch.Generator().manual_seed(0))
    ours, other = Gaussian(*values[:2]), Gaussian(*values[2:])
    theirs = (torch.distributions.Normal(mean, log.exp()) for mean, log in (ours, other))
    torch.testing.assert_close(
        ours.kl_divergence(other), torch.distributions.kl_divergence(*theirs).sum(1)
    )


def test_irl_never_sees_the_true_reward(mixed, rig):
    settings, policies = load_settings([], ["method=irl", f"demos={mixed}"]), []
    seen = random().normal(size=(2, 64, 21)).astype(np.float32)
    for kind, reward in ((InverseRl, 0), (InverseRl, 9), (SacMethod, 0), (SacMethod, 9)):
        method = kind(settings, RigProblem(rig), random())
        for _ in range(3):
            method.update(
                Batch(
                    seen[0], seen[1, :, :3], reward * seen[0, :, 0], np.full(64, 0.9, "f"), seen[1]
                )
            )
        policies.append(method.policy().parameters.tobytes())
    assert policies[0] == policies[1]
    assert policies[2] != policies[3]


def test_an_ending_earns_its_last_state_for_ever():
    class Undecided:
        def logits(self, observations):
            return torch.zeros(len(observations))

    batch = Batch(None, None, None, np.array([0.9, 0.0]), None)
    returns = learned_returns(Undecided(), torch.zeros(2, 1), batch)
    assert (returns / TOP_VALUE).tolist() == pytest.approx([0.05, 0.5])


def test_the_gps_objective_is_as_worked_by_hand():
    weights, rewards = torch.tensor([[1.0, 3.0], [2.0, 6.0]]), torch.tensor([[4.0, 0.0], [0, 8.0]])
    assert objective(weights.log(), rewards, 0.1).item() == pytest.approx(7 + 0.1 * math.log(32))


def test_a_guides_density_matches_scipys_and_its_samples(rig, plan):
    guide, steps = Guide.of(rig, plan, 0.001), len(plan.actions)
    drawn = guide.sample(rig, draw_conditions(rig, random(), 500), random())
    seen, actions = drawn.observations[:steps], drawn.actions[:steps]
    covariance = 0.001 * action_covariances(rig, plan)[20]
    errors = actions[20] - guide.table(rig, steps).act(20, slice(None), seen[20])
    np.testing.assert_allclose(np.cov(errors.T), covariance, atol=0.2 * covariance.max())
    expected = multivariate_normal(cov=covariance).logpdf(errors)
    np.testing.assert_allclose(guide.log_densities(rig, seen, actions)[20], expected, atol=1e-3)


def test_a_tether_draws_a_plan_to_another_law(rig, plan):
    law = replace(plan, actions=0.97 * plan.actions, gains=0 * plan.gains)
    loose, tight = (
        optimise(rig, plan.states[0], plan, 30, Tether(law, size)) for size in (9, 1e-3)
    )
    distances = [np.abs(each.actions - law.actions).mean() for each in (loose, tight)]
    assert distances[1] < distances[0] / 3


@pytest.mark.parametrize("side", [1, -1])
def test_a_demonstration_chooses_the_optimisers_swing(rig, plan, side):
    shown = plan.states.copy()
    shown[:, [0, 3, 6, 10, 13]] *= side  # the rig is the same in a mirror
    found, catch_rate = plan_motion(rig, 2, random(5), [shown])
    steps = min(len(shown), len(found.states))
    assert np.corrcoef(found.states[-steps:, 0], shown[-steps:, 0])[0, 1] > 0.8
    assert catch_rate > 0.9


def test_a_primitive_repeats_its_demonstration_without_looking(one_miss):
    rig = make_rig("episode.start_angle=0")
    (shown,) = load_demonstrations(one_miss, rig)
    policy, conditions = fit_primitive(shown, rig, 0.08), draw_conditions(rig, random(), 8)
    act, blind = policy.start(), policy.start()
    tried = roll_out(rig, conditions, lambda _, __, seen: act(seen))
    np.testing.assert_allclose(tried.misses.min(axis=0), shown.misses.min(), atol=0.02)
    for step, seen in enumerate(tried.observations[:90].copy()):
        seen[:, 9:15] = seen[:, 16:] = np.nan
        np.testing.assert_allclose(blind(seen), tried.actions[step], atol=1e-6)


def test_power_takes_the_weighted_mean_of_its_best_attempts(one_miss):
    settings = load_settings([], ["method=power", f"demos={one_miss}", "power.kept_attempts=2"])
    method = Power(settings, RigProblem(make_rig()), random())
    replay = make_replay(settings)
    tried = []
    for reward in (0.2, 0.1, 0.6):
        tried.append(method.explore()[0].weights)
        replay.add([Episode(np.zeros((2, 1)), np.zeros((1, 1)), np.array([reward]), True)])
        method.review(replay)
    np.testing.assert_allclose(method.policy().weights, 0.25 * tried[0] + 0.75 * tried[2])


def test_offline_beats_cloning_on_half_failures(mixed, tmp_path):
    rates = {}
    for method in ("bc", "offline"):
        options = f"--method={method}", f"--demos={mixed}", "--set=imitation.updates=5000"
        summary = train(tmp_path / method, *options)
        assert summary["steps"] == 0
        rates[method] = evaluate(*read_policy(summary["run"])[:2], 30, seed=0).success_rate
    assert rates["offline"] > rates["bc"] + 0.3


def test_gps_improves_on_too_few_guiding_samples(tmp_path):
    options = "--set=gps.guiding_episodes=10", "--set=imitation.updates=6000", "--method=gps"
    before, after = (
        train(tmp_path / steps, *options, "--steps", steps) for steps in ("0", "15000")
    )
    assert after["evaluation"]["mean_return"] > before["evaluation"]["mean_return"] + 0.5


@pytest.mark.parametrize("skills", ["true", "false"])
def test_skild_runs_and_its_policy_loads(mixed, tmp_path, skills):
    changes = f"imitation.skills={skills}", "imitation.updates=300", "learner.warm_up_steps=500"
    options = "--method=skild", f"--demos={mixed}", "--steps=2000"
    summary = train(tmp_path, *options, *(f"--set={each}" for each in changes))
    policy, problem, _ = read_policy(summary["run"])
    assert policy.kind == ("skills" if skills == "true" else "mlp")
    assert evaluate(policy, problem, 3, seed=0).mean_return > 0.5  # a still arm earns about nothing


def test_demonstrations_that_do_not_fit_are_refused(mixed, rig, tmp_path):
    with pytest.raises(InputError, match="--demos"):
        load_settings([], ["method=bc"])
    blind = [replace(next(load_demonstrations(mixed, rig)), has_ball=False)]
    save_demonstrations(tmp_path / "blind", blind, rig)
    cases = {
        "needs the ball": ("--method=sac", "--demos", tmp_path / "blind"),
        "another control rate": ("--method=bc", "--demos", mixed, "--set=control.rate=40"),
        "holds no demonstrations": ("--demos", tmp_path),
    }
    for complaint, arguments in cases.items():
        process = rl_robot("train", "--out", tmp_path / "run", *arguments)
        assert (process.returncode, complaint in process.stderr) == (2, True), process.stderr
    assert not (tmp_path / "run").exists()
