import json
import signal
import subprocess
import sys

import pytest
from conftest import rl_robot
from PIL import Image

from rl_robot.config.loader import load_settings
from rl_robot.config.settings import Settings

QUICK = ("--set=training.gif=false", "--set=training.evaluation_episodes=2")


def test_train_learns_the_reference_task(trained_run):
    run, process = trained_run
    assert json.loads(process.stdout)["status"] == "learned"
    score = json.loads(rl_robot("evaluate", run, "--episodes=100", "--json").stdout)
    assert (score["episodes"], score["limit_violations"]) == (100, 0)
    assert score["success_rate"] == score["catch_rate"] >= 0.95
    assert score["mean_return"] > 1


def test_the_run_folder_is_complete(trained_run):
    run, _ = trained_run
    assert load_settings([run / "config.yaml"]) == Settings()
    summary = json.loads((run / "run.json").read_text())
    assert (summary["seed"], summary["status"]) == (0, "learned")
    assert summary["versions"]["torch"].startswith("2.")
    (events,) = run.glob("events.out.tfevents.*")
    assert b"evaluation/catch_rate" in events.read_bytes()
    with Image.open(run / "policy.gif") as gif:
        assert gif.n_frames > 20


def test_the_same_seed_gives_the_same_policy(trained_run, tmp_path):
    policies = []
    for seed in (0, 1):
        rl_robot("train", f"--seed={seed}", f"--out={tmp_path}/{seed}", *QUICK)
        policies.append((tmp_path / str(seed) / "policy.safetensors").read_bytes())
    assert policies[0] == (trained_run[0] / "policy.safetensors").read_bytes() != policies[1]


def test_an_existing_run_is_never_overwritten(trained_run):
    run, _ = trained_run
    before = {path: path.read_bytes() for path in run.iterdir()}
    process = rl_robot("train", "--out", run)
    assert process.returncode == 2
    assert "not empty" in process.stderr
    assert {path: path.read_bytes() for path in run.iterdir()} == before


@pytest.mark.parametrize(
    ("method", "limit", "status", "verdict"),
    [
        ("sac", "--steps=900", 0, "Reached its cap"),
        ("td3", "--set=training.patience=900", 1, "Did not learn"),
    ],
)
def test_a_run_that_does_not_learn_says_so(tmp_path, method, limit, status, verdict):
    short = "--set=learner.warm_up_steps=300", "--set=training.round_episodes=1"
    process = rl_robot("train", "--method", method, limit, "--out", tmp_path, *QUICK, *short)
    assert process.returncode == status
    assert verdict in process.stdout
    assert rl_robot("evaluate", tmp_path, "--episodes=1").stdout.startswith("Succeeded in 0.0%")


def test_ctrl_c_keeps_the_best_policy(tmp_path):
    command = [sys.executable, "-m", "rl_robot", "train", "--method=td3", f"--out={tmp_path}"]
    often = "--set=training.evaluation_interval=1"
    with subprocess.Popen([*command, often, *QUICK], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("evaluating"))
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert json.loads((tmp_path / "run.json").read_text())["status"] == "stopped"
    assert rl_robot("evaluate", tmp_path, "--episodes=1").returncode == 0


def test_evaluate_takes_another_rig_but_not_another_meaning_of_actions(trained_run):
    evaluate = "evaluate", trained_run[0], "--episodes=5", "--json"
    assert json.loads(rl_robot(*evaluate, "--set=rig.string_length=0.8").stdout)["catch_rate"] == 0
    assert "control.rate" in rl_robot(*evaluate, "--set=control.rate=100").stderr


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["train", "--method=sack"], "sac"),
        (["train", "--config=missing.yaml"], "missing.yaml"),
        (["train", "--seed=-1"], "seed"),
        (["train", "--set=rig.string_length=1.5"], "rig.string_length"),
        (["train", "--set=guided.model_string_length=1.5"], "guided.model_string_length"),
        (["evaluate", "."], "policy.safetensors"),
        (["evaluate", ".", "--episodes=0"], "episodes: give"),
    ],
)
def test_bad_input_gets_status_2_and_leaves_nothing(tmp_path, arguments, named):
    process = rl_robot(*arguments, "--json", cwd=tmp_path)
    assert (process.returncode, process.stdout) == (2, "")
    assert named in process.stderr
    assert "Traceback" not in process.stderr
    assert not any(tmp_path.iterdir())


def test_methods_are_listed():
    methods = json.loads(rl_robot("methods", "--json").stdout)
    assert {"guided", "sac", "td3"} <= {method["name"] for method in methods}
