"""Files that earlier versions wrote must go on opening. Never write these again; add new ones.

Their networks are tiny and untrained, and the attempt's log is thinned.
"""

import shutil

import pytest
from conftest import PROJECT

import rl_robot
from rl_robot.config.loader import load_settings
from rl_robot.policies.kinds import KINDS
from rl_robot.robots.urdf import read_chain
from rl_robot.runtime.run_folder import read_curve, read_summary

STORED = PROJECT / "test" / "data" / "stored"
# The return of each policy's first test episode. The two at 0.22 fold the arm until the limiter
# stops it, so theirs also depend on the arm's capsules.
RETURNS = {
    "0.1.0/run/policy.safetensors": 0.22,
    "0.2.0/policies/discrete.safetensors": 12.0,
    "0.2.0/policies/mlp.safetensors": 0.22,
    "0.2.0/policies/primitive.safetensors": 0.0,
    "0.2.0/policies/skills.safetensors": -1672.97,
    "0.2.0/policies/table.safetensors": 0.0,
    "0.2.0/run/policy.safetensors": -87.23,
}


def test_there_is_a_policy_of_every_kind():
    assert {rl_robot.load_policy(STORED / name).policy.kind for name in RETURNS} == set(KINDS)


@pytest.mark.parametrize("name", RETURNS)
def test_a_policy_acts_as_it_did(name):
    score = rl_robot.evaluate(STORED / name, episodes=1)
    assert score["mean_return"] == pytest.approx(RETURNS[name], rel=0.01, abs=0.02)


@pytest.mark.parametrize(("version", "steps"), [("0.1.0", 10), ("0.2.0", 40)])
def test_a_run_goes_on(version, steps, tmp_path):
    run = shutil.copytree(STORED / version / "run", tmp_path / "run")
    assert read_curve(run)[-1]["steps"] == steps
    assert rl_robot.train(resume=run, steps=60)["steps"] == 60


def test_an_old_runs_catch_rate_is_its_success_rate():
    run = STORED / "0.1.0" / "run"
    for figures in (read_summary(run)["evaluation"], *read_curve(run)):
        assert figures["success_rate"] == figures["catch_rate"] == 0


def test_a_demonstration_teaches(tmp_path):
    demos = STORED / "0.2.0" / "demos"
    assert [each["catch"] for each in rl_robot.list_demos(demos)] == [True]
    settings = {"imitation.updates": 5, "training.gif": False, "training.evaluation_episodes": 1}
    assert rl_robot.train(settings, method="bc", demos=demos, out=tmp_path)["status"] == "finished"


def test_an_attempts_log_imports(tmp_path):
    (imported,) = rl_robot.import_demos(STORED / "0.1.0" / "attempt", tmp_path)["imported"]
    assert imported["ball"]
    assert imported["seconds"] == pytest.approx(0.7, abs=0.15)


@pytest.mark.parametrize("arm", ["fr3", "ur5e"])
def test_settings_that_name_a_ready_arms_former_place_give_that_arm(arm):
    today = load_settings([], [f"rig.arm={arm}"])
    stored = today.model_dump(mode="json")
    stored["rig"]["arm"]["urdf"] = f"package://rl_robot/core/arms/{arm}.urdf"
    opened = load_settings(base=stored)
    assert opened == today
    assert len(read_chain(*opened.rig.arm.chain_keys).joints) == {"fr3": 7, "ur5e": 6}[arm]
