"""Methods are compared on one task, so none may change it unasked."""

import tarfile

import pytest
from conftest import PROJECT

import rl_robot
from rl_robot import InputError
from rl_robot.config.loader import load_settings
from rl_robot.methods import registry
from rl_robot.methods.entry import MethodEntry
from rl_robot.tasks.ball_in_cup.settings import BallInCupSettings
from rl_robot.tasks.registry import TASKS

STORED = PROJECT / "test" / "data" / "stored" / "0.2.0"


def settings_of(method, *assignments):
    needs_demos = registry.find_method(method).demos == "needed"
    return load_settings([], [f"method={method}", *assignments, *["demos=shown"] * needs_demos])


@pytest.mark.parametrize("task", TASKS)
def test_every_method_has_the_same_arm_task(task):
    usual = load_settings([], [f"task={task}"]).task_settings.model_dump(exclude={"reward"})
    for method in registry.METHODS:
        own = settings_of(method, f"task={task}").task_settings
        assert own.model_dump(exclude={"reward"}) == usual, method


@pytest.mark.parametrize("env", ["Pendulum-v1", "dm_control/ball_in_cup-catch-v0"])
def test_every_method_has_the_same_gymnasium_task(env):
    methods = [name for name, entry in registry.METHODS.items() if not entry.needs_rig]
    found = [
        settings_of(each, f"env={env}").gym.model_dump(exclude={"one_hot"}) for each in methods
    ]
    assert found == found[:1] * len(methods)


@pytest.mark.parametrize(
    ("entry", "env", "key"),
    [
        ({"defaults": {"episode": {"start_angle": 0}}}, "null", "episode.start_angle"),
        ({"defaults": {"rig.arm": "ur5e"}}, "null", "rig.arm"),
        ({"defaults": {"sensing": {"noise": 0}}}, "null", "sensing.noise"),
        ({"defaults": {"control": {"rate": 100}}}, "null", "control.rate"),
        ({"gym_defaults": {"gym": {"arguments": {"g": 1}}}}, "Pendulum-v1", "gym.arguments.g"),
    ],
)
def test_a_plugins_method_may_not_change_the_task(entry, env, key, monkeypatch):
    monkeypatch.setattr(registry, "load_plugin", lambda *_: MethodEntry("", "", **entry))
    with pytest.raises(InputError, match=f"{key}: .* MethodEntry of easy"):
        settings_of("easy", f"env={env}")


def test_a_task_may_not_ease_itself_for_a_method(monkeypatch):
    monkeypatch.setitem(BallInCupSettings.method_defaults, "sac", {"rig": {"cup_radius": 0.1}})
    with pytest.raises(InputError, match=r"rig\.cup_radius: .* method_defaults of ball-in-cup"):
        settings_of("sac")
    chosen = settings_of("sac", "rig.cup_radius=0.05")
    assert load_settings(base=chosen.model_dump(mode="json")).rig.cup_radius == 0.05


def test_a_stored_run_of_power_keeps_its_still_ball(tmp_path):
    with tarfile.open(STORED / "checkpoints.tar.xz") as archive:
        members = [each for each in archive if each.name.startswith("power/")]
        archive.extractall(tmp_path, members, filter="data")
    resumed = load_settings([tmp_path / "power" / "config.yaml"])
    deployed = load_settings(
        base=rl_robot.load_policy(STORED / "policies" / "primitive.safetensors").settings
    )
    assert (resumed.episode.start_angle, deployed.episode.start_angle) == (0, 0)
    assert resumed.imitation.widened_episodes == 0
