"""A run goes on after it was moved with its files, and a failed start blocks no second one."""

import shutil
from xml.etree import ElementTree

import pytest
import yaml
from conftest import PROJECT, SIX_JOINTS

import rl_robot as api
from rl_robot.core.errors import InputError, LearningError
from rl_robot.reports.entry import run_entry

BRIEF = {"training.gif": False, "training.evaluation_episodes": 1, "scale.workers": 1}
ON_ARM = BRIEF | {"method": "dqn", "training.round_episodes": 1, "episode.duration": 1}
IN_GYM = BRIEF | {"env": "FrozenLake-v1", "training.steps": 50}
URDF = SIX_JOINTS.with_suffix(".urdf")


def fail_to_start(_):
    raise LearningError("No swing was found.")


def write_limits(path, speed):
    names = [joint.get("name") for joint in ElementTree.parse(URDF).findall("joint")]
    table = {name: {"has_velocity_limits": True, "max_velocity": speed} for name in names}
    path.write_text(yaml.safe_dump({"joint_limits": table}))


@pytest.fixture
def moved(tmp_path):
    """A lab's folder, in which a run reached its cap before the folder was moved."""
    arm = tmp_path / "lab" / "arm"
    arm.mkdir(parents=True)
    for file in (SIX_JOINTS, URDF):
        shutil.copy(file, arm)
    write_limits(arm / "limits.yaml", 1.5)
    settings = ON_ARM | {"rig.arm.joint_limits": str(arm / "limits.yaml")}
    api.train(settings, config=arm / SIX_JOINTS.name, steps=30, out=arm.parent / "runs" / "one")
    (tmp_path / "archive").mkdir()
    return arm.parent.rename(tmp_path / "archive" / "2026")


def test_a_run_that_was_moved_with_its_arm_goes_on(moved):
    write_limits(moved / "runs" / "limits.yaml", 2.0)  # nearer, but of another experiment
    assert api.train(resume=moved / "runs" / "one", steps=60)["steps"] == 60
    assert api.load_policy(moved / "runs" / "one").rig.limits.velocity.max() == 1.5


def test_a_file_that_went_elsewhere_can_be_named(moved, tmp_path):
    run, urdf = moved / "runs" / "one", (moved / "arm" / URDF.name).rename(tmp_path / "new.urdf")
    with pytest.raises(InputError, match=r"give its place as the setting rig\.arm\.urdf"):
        api.train(resume=run, steps=60)
    assert api.train({"rig.arm.urdf": str(urdf)}, resume=run, steps=60)["steps"] == 60


def test_a_run_that_was_moved_with_its_demonstrations_goes_on(tmp_path, monkeypatch):
    demos = shutil.copytree(PROJECT / "test/data/stored/0.2.0/demos", tmp_path / "lab" / "demos")
    settings, run = BRIEF | {"method": "bc", "imitation.updates": 5}, tmp_path / "lab" / "run"
    with monkeypatch.context() as patches:
        patches.setattr("rl_robot.runtime.trainer.Trainer.run", fail_to_start)
        with pytest.raises(LearningError):
            api.train(settings, demos=demos, out=run)
    run.parent.rename(tmp_path / "moved")
    assert api.train(resume=tmp_path / "moved" / "run")["status"] == "finished"


def test_a_run_that_learned_nothing_gives_up_its_folder(tmp_path, monkeypatch):
    with monkeypatch.context() as patches:
        patches.setattr("rl_robot.runtime.trainer.Trainer.run", fail_to_start)
        with pytest.raises(LearningError):
            api.train(IN_GYM, method="q-learning", out=tmp_path)
    assert api.train(IN_GYM, method="q-learning", seed=3, out=tmp_path)["seed"] == 3
    assert len(list(tmp_path.glob("events.*"))) == 1


def test_a_users_own_config_is_not_taken_for_a_failed_run(tmp_path):
    (tmp_path / "config.yaml").write_text("seed: 4  # mine")
    with pytest.raises(InputError, match="not empty"):
        api.train(IN_GYM, method="q-learning", out=tmp_path)
    assert (tmp_path / "config.yaml").read_text() == "seed: 4  # mine"


def test_a_comparison_of_which_nothing_came_may_change(tmp_path, monkeypatch):
    options = {"methods": ["q-learning"], "seeds": 1, "episodes": 1}
    monkeypatch.setattr(
        "rl_robot.reports.comparison.map_on_workers",
        lambda _, payloads, __: enumerate(map(run_entry, payloads)),
    )
    with monkeypatch.context() as patches:
        patches.setattr("rl_robot.runtime.trainer.Trainer.run", fail_to_start)
        assert api.compare(tmp_path, IN_GYM, **options)["failures"]
    assert not api.compare(tmp_path, IN_GYM, steps=70, **options)["failures"]
    assert yaml.safe_load(next(tmp_path.rglob("run.json")).read_text())["steps"] == 70
