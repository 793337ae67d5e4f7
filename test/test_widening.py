"""Off-policy learning from a few demonstrations that are alike."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import PROJECT, make_rig

import rl_robot
from rl_robot.config.loader import load_settings
from rl_robot.methods.actor_critic.sac import ADOPTED_STD
from rl_robot.methods.guided.scripted import generate_demonstrations
from rl_robot.methods.imitation.widening import mend_best
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.replay.buffer import make_replay
from rl_robot.replay.demonstrations import save_demonstrations
from rl_robot.runtime.trainer import make_method

BRIEF = {"imitation.widened_episodes": 40, "imitation.updates": 20, "training.gif": False}


@pytest.fixture(scope="module")
def misses():
    """Alike, and from a still ball."""
    return list(generate_demonstrations(make_rig("episode.start_angle=0"), 3, 1, seed=2))


@pytest.fixture(scope="module")
def folder(misses, rig, tmp_path_factory):
    return save_demonstrations(tmp_path_factory.mktemp("misses"), misses, rig)[0].parent


def prepared(rig, demos, *assignments):
    """The method, and the figures of each stage of its preparation."""
    given = [f"{key}={value}" for key, value in BRIEF.items()]
    settings = load_settings([], [f"demos={demos}", "method=sac", *given, *assignments])
    method = make_method(settings, RigProblem(rig))
    return method, dict(method.prepare(make_replay(settings)))


def test_a_few_misses_from_a_still_ball_teach_sac_the_whole_task(folder, tmp_path):
    settings = {"imitation.updates": 5000, "training.evaluation_episodes": 1, "training.gif": False}
    rl_robot.train(settings, method="sac", demos=folder, steps=0, out=tmp_path)
    score = rl_robot.evaluate(tmp_path, episodes=20)
    assert (score["success_rate"] >= 0.9, score["limit_violations"]) == (True, 0)


@pytest.mark.parametrize("side", [1, -1])
def test_the_mended_motion_is_the_one_that_was_shown(misses, rig, side):
    shown = [replace(each, actions=each.actions * [side, 1, 1]) for each in misses]  # in a mirror
    plan, success_rate = mend_best(rig, shown, np.random.default_rng(0))
    turns = side * misses[0].observations[:70, 0], plan.states[:70, 0]
    assert (np.corrcoef(*turns)[0, 1] > 0.8, success_rate > 0.9) == (True, True)


def test_a_motion_that_leaves_the_ball_hanging_gives_nothing(misses, rig, tmp_path):
    save_demonstrations(tmp_path, [replace(misses[0], actions=0.2 * misses[0].actions)], rig)
    method, stages = prepared(rig, tmp_path)
    assert stages == {"widening demonstrations": {"plan_success_rate": 0, "widened_episodes": 0}}
    assert (len(method.demos[0]), method.explore()[1].kind) == (len(misses[0].actions), "uniform")


@pytest.mark.parametrize(
    ("assignments", "is_widened", "is_cloned"),
    [
        ("method=sac", True, True),
        ("method=td3", True, True),
        ("method=dqn", True, False),
        ("learner.memory_steps=2", True, False),
        ("learner.exploration=noisy", True, False),
        ("imitation.starts_actor=false", True, False),
        ("imitation.widened_episodes=0", False, False),
    ],
)
def test_each_learner_takes_what_it_can(assignments, is_widened, is_cloned, misses, folder, rig):
    method, stages = prepared(rig, folder, assignments)
    added = len(method.demos[0]) - sum(len(each.actions) for each in misses)
    assert added > 40 * 50 if is_widened else added == 0
    assert len(stages) == method.preparation_stages == is_widened + is_cloned
    assert (method.explore()[1].kind != "uniform") == is_cloned


def test_irl_and_a_task_that_goes_on_are_not_widened(folder, misses, paddle_rig, monkeypatch):
    assert load_settings([], ["method=irl", f"demos={folder}"]).imitation.widened_episodes == 0
    episodes = [misses[0].episode(make_rig())]
    monkeypatch.setattr("rl_robot.methods.imitation.demos.demo_episodes", lambda *_: episodes)
    assert prepared(paddle_rig, folder, "task=paddle-juggle")[1] == {}


def test_sac_adopts_a_policy_as_its_mean(rig):
    clone = rl_robot.load_policy(PROJECT / "test/data/stored/0.2.0/policies/mlp.safetensors").policy
    layers = clone.sizes[1:-1].tolist()
    settings = load_settings([], ["method=sac", f"learner.actor_layers={layers}"])
    learner = make_method(settings, RigProblem(rig)).learner
    learner.adopt(clone)
    seen = np.random.default_rng(0).normal(size=(9, rig.observation_size))
    np.testing.assert_allclose(learner.policy().act(seen), clone.act(seen), atol=1e-6)
    np.testing.assert_allclose(np.exp(learner.policy().outputs(seen)[:, 3:]), ADOPTED_STD, 1e-6)


def test_a_widened_run_goes_on_as_if_unbroken(folder, rig):
    pace = "learner.warm_up_steps=100", "learner.batch_size=16"
    unbroken, _ = prepared(rig, folder, *pace)
    resumed = make_method(unbroken.settings, unbroken.problem)
    resumed.load_state(unbroken.state())
    clone = unbroken.policy()
    for method in (unbroken, resumed):
        method.learn(method.demos[0], 100)
        # The young critic has not moved the actor, and the warm-up has kept its normaliser.
        np.testing.assert_equal(method.policy().arrays(), clone.arrays())
    np.testing.assert_equal(resumed.learner.critics.state(), unbroken.learner.critics.state())
