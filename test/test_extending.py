"""The example package, installed by pip and used through the command line."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import yaml
from conftest import PROJECT, rl_robot

import rl_robot as api
from rl_robot import InputError
from rl_robot.config.loader import load_settings
from rl_robot.core import plugins
from rl_robot.core.seeds import Stream, episode_seeds, random_stream
from rl_robot.policies.policy_file import save_policy
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.runtime.actor import Actor, Job

EXAMPLE = PROJECT / "examples" / "catching"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs a command where the example is installed. This process never has it."""
    folder = tmp_path_factory.mktemp("example")
    source = shutil.copytree(EXAMPLE, folder / "source")  # since building leaves files
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--quiet"]
    pip = [sys.executable, "-m", "pip", "install", *offline, "--target", folder / "site", source]
    subprocess.run(pip, check=True, timeout=120)
    path = os.pathsep.join(filter(None, [str(folder / "site"), os.environ.get("PYTHONPATH")]))

    def run(*arguments, status=0):
        process = rl_robot(*arguments, "--json", env=os.environ | {"PYTHONPATH": path}, cwd=folder)
        assert process.returncode == status, process.stderr
        return process.stderr if status else json.loads(process.stdout)

    return run


@pytest.fixture(scope="module")
def desk_run(installed, tmp_path_factory):
    """Ball-in-cup with the example's arm, reward term and method."""
    folder = tmp_path_factory.mktemp("desk")
    keys = "rig.arm=desk", "reward.extra.calm=2", "plugin.step_size=0.02", "training.gif=false"
    keys += "training.evaluation_episodes=1", "training.round_episodes=1", "episode.duration=1"
    options = (f"--set={key}" for key in keys)
    installed("train", "--method", "hill-climbing", "--steps", 400, *options, "--out", folder)
    return folder


def test_the_thrown_ball_is_caught(installed):
    run = installed("train", "--task", "catch", "--set", "training.gif=false")["run"]
    score = installed("evaluate", run, "--episodes", 50)
    assert score["success_rate"] >= 0.9
    assert score["limit_violations"] == 0


def test_the_method_learns_the_gymnasium_task(installed):
    options = "--method", "hill-climbing", "--steps", 20000, "--set", "plugin.step_size=0.5"
    run = installed("train", "--env", "Slide-v0", *options)["run"]
    at_rest = -25 * 0.5  # steps times the mean distance at the start
    assert installed("evaluate", run)["mean_return"] > 0.5 * at_rest


def test_the_method_is_listed_and_checks_its_keys(installed, tmp_path):
    assert "hill-climbing" in [method["name"] for method in installed("methods")]
    options = "--method", "hill-climbing", "--set", "plugin.step=1", "--out", tmp_path / "run"
    complaint = installed("train", "--env", "Slide-v0", *options, status=2)
    assert "plugin.step: unknown key; the nearest is plugin.step_size" in complaint
    assert not (tmp_path / "run").exists()


def test_the_reward_term_is_paid_by_its_weight(installed, desk_run, tmp_path):
    path, (policy, problem, values) = tmp_path / "moving.safetensors", api.load_policy(desk_run)
    moving = replace(policy, parameters=0 * policy.parameters)
    moving.layers()[0][-1] = 0.05  # the biases
    save_policy(path, moving, problem, load_settings(base=values))
    paid = installed("evaluate", path, "--episodes=1")["mean_return"]
    unpaid = api.evaluate(path, {"reward.extra.calm": 0}, episodes=1)["mean_return"]

    with RigProblem(
        problem.rig.changed({"reward.extra.calm": 0})
    ).make_environment() as environment:
        (seed,) = episode_seeds(random_stream(0, Stream.TEST), 1)
        seen = Actor(environment).run(Job(moving, []), seed).observations
    squares = np.square(seen[1:, problem.rig.entries["joint_velocity"]]).sum()
    assert squares > 1
    assert unpaid - paid == pytest.approx(2 * squares / 50, rel=1e-3)


def test_the_policy_needs_no_package(desk_run, tmp_path):
    stored = api.load_policy(desk_run)
    assert [joint.name for joint in stored.rig.chain.joints] == [
        "pan",
        "shoulder",
        "elbow",
        "wrist",
    ]
    assert load_settings(base=stored.settings).reward.extra == {"calm": 2}  # as policy_node does
    api.export(desk_run, tmp_path / "policy.onnx")
    with pytest.raises(InputError, match=r"reward\.extra\.calm: no installed package"):
        api.evaluate(desk_run)


def test_a_config_wins_over_the_arms_file(monkeypatch):
    monkeypatch.setattr(
        "rl_robot.robots.settings.load_plugin", lambda *_: EXAMPLE / "catching" / "desk.yaml"
    )
    arm = load_settings([], ["rig.arm=desk", "rig.arm.cup_position=[0.2, 0, 0]"]).rig.arm
    given = yaml.safe_load((EXAMPLE / "catching" / "desk.yaml").read_text())
    assert (arm.cup_position, arm.max_acceleration) == ((0.2, 0, 0), given["max_acceleration"])
    assert arm.urdf == str(EXAMPLE / "catching" / "desk.urdf")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"reward.extra.clam": 1}, "reward.extra.clam: no installed package"),
        ({"reward.extra.calm": True}, "reward.extra: give each term a weight"),
        ({"reward.extra.calm": 1, "env": "Pendulum-v1", "method": "sac"}, "does not go with env"),
        ({"rig.arm": "dusk"}, "no arm is called 'dusk'"),
    ],
)
def test_bad_names_are_refused_before_anything_is_written(tmp_path, settings, complaint):
    with pytest.raises(InputError, match=complaint):
        api.train(settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_our_own_names_scan_no_entry_points(monkeypatch):
    monkeypatch.setattr(plugins, "_installed", lambda kind: pytest.fail(f"scanned the {kind}"))
    assert load_settings([], ["rig.arm=ur5e", "method=sac"]).rig.arm.flange == "tool0"
    own = ["rig.arm={urdf: arm.urdf, flange: tip, home: [0, 0, 0]}"]
    assert load_settings([], own).rig.arm.name == "custom"
