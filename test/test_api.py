"""The Python API against the command line."""

import gc
import json
import signal
import subprocess
import sys

import gymnasium
import numpy as np
import onnxruntime
import pytest
from conftest import rl_robot as command
from hypothesis import given
from hypothesis import strategies as st

import rl_robot
from rl_robot.config.assignments import as_assignments
from rl_robot.config.loader import load_settings

QUICK = {"learner": {"warm_up_steps": 200}, "training.evaluation_episodes": np.int64(2)}


class Lopsided(gymnasium.Env):
    """Its actions' ranges are neither equal nor centred, and its observation is the last action."""

    action_space = observation_space = gymnasium.spaces.Box(np.float32([1, -7]), np.float32([4, 0]))

    def reset(self, *, seed=None, options=None):
        return np.float32([2, -1]), {}

    def step(self, action):
        return action, 0.0, False, False, {}


def test_training_gives_the_commands_results_and_disturbs_nothing(tmp_path, capfd):
    def process_state():
        return signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM), gc.isenabled()

    config, before, frozen, seen = tmp_path / "c.yaml", process_state(), gc.get_freeze_count(), []
    config.write_text("env: Pendulum-v1\nmethod: td3\nlearner: {warm_up_steps: 999}")
    ours = rl_robot.train(
        QUICK, config=str(config), steps=400, seed=3, out=tmp_path / "a", report=seen.append
    )
    score = rl_robot.evaluate(ours["run"], episodes=2, seed=1)
    assert capfd.readouterr() == ("", "")
    assert process_state() == before
    assert gc.get_freeze_count() <= frozen
    assert seen[-1].metrics["steps"] == 400

    keys = "--set=learner.warm_up_steps=200", "--set=training.evaluation_episodes=2"
    options = "--config", config, *keys, "--steps=400", "--seed=3", "--out", tmp_path / "b"
    theirs = json.loads(command("train", *options, "--json").stdout)
    assert theirs | {"seconds": 0, "run": ""} == ours | {"seconds": 0, "run": ""}
    assert len({(tmp_path / run / "config.yaml").read_text() for run in "ab"}) == 1
    printed = command("evaluate", theirs["run"], "--episodes=2", "--seed=1", "--json").stdout
    assert json.loads(printed) == score


def test_errors_are_the_commands():
    with pytest.raises(rl_robot.InputError, match="string_length") as error:
        rl_robot.train({"rig": {"string_lenght": 0.5}})
    assert command("train", "--set=rig.string_lenght=0.5").stderr == f"rl-robot: {error.value}\n"


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: rl_robot.evaluate("run", episodes=0), "episodes: give a whole number"),
        (lambda: rl_robot.generate_demos("demos", failures=2), "failures: give a number"),
        (lambda: rl_robot.import_demos("a.csv", "demos", angle_unit="grad"), "angle_unit: choose"),
        (lambda: rl_robot.identify("logs", "fit.png"), "name a YAML file"),
        (lambda: rl_robot.train({"seed": object()}), "seed: give numbers"),
        (lambda: rl_robot.load_policy("nowhere"), "nowhere: No such file"),
    ],
)
def test_bad_arguments_are_named(call, complaint):
    with pytest.raises(rl_robot.InputError, match=complaint):
        call()


@given(st.floats(1e-12, 0.01), st.integers(0, 2**63 - 1), st.text("a: #'\"\\é{[,0", min_size=1))
def test_a_dicts_values_arrive_unchanged(noise, seed, text):
    values = {"sensing": {"noise": noise}, "seed": seed, "ball_sensor.frame": text}
    settings = load_settings([], as_assignments(values))
    assert (settings.sensing.noise, settings.seed) == (noise, seed)
    assert settings.ball_sensor.frame == text


def test_importing_and_refusing_are_light():
    program = """
import sys, rl_robot
assert "pydantic" not in sys.modules
assert rl_robot.train and rl_robot.evaluate and rl_robot.MethodEntry and rl_robot.Section
from rl_robot.cli.main import main
assert main(["train", "--set", "seed=-1"]) == 2
assert not {"numba", "torch", "pybullet"} & set(sys.modules)
assert all(getattr(rl_robot, name) for name in rl_robot.__all__)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


def test_onnx_acts_in_the_tasks_own_units(tmp_path, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Lopsided-v0", Lopsided, max_episode_steps=5)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    run = rl_robot.train(QUICK, env=spec.id, method="sac", steps=400, out=tmp_path / "run")["run"]
    session = onnxruntime.InferenceSession(rl_robot.export(run, tmp_path / "policy.onnx")["onnx"])
    policy, problem, _ = rl_robot.load_policy(run)
    environment = problem.make_environment()
    for observation in np.random.default_rng(0).normal(0, 5, (5, 2)).astype(np.float32):
        environment.reset()
        received = environment.step(policy.start()(observation))[0]
        (actions,) = session.run(None, {"observation": observation[None]})
        np.testing.assert_allclose(actions[0], received, atol=1e-5)


def test_onnx_refuses_other_kinds(tmp_path):
    run = rl_robot.train(QUICK, env="CartPole-v1", method="dqn", steps=0, out=tmp_path / "r")["run"]
    with pytest.raises(rl_robot.InputError, match="this one is 'discrete'"):
        rl_robot.export(run, tmp_path / "policy.onnx")
    assert not (tmp_path / "policy.onnx").exists()


def test_demonstrations_are_made_and_listed(tmp_path):
    made = rl_robot.generate_demos(str(tmp_path), episodes=1)
    assert made == {"out": str(tmp_path), "episodes": 1, "successes": 1, "catches": 1}
    assert [summary["catch"] for summary in rl_robot.list_demos(tmp_path)] == [True]
