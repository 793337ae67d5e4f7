"""Soft servos, drag, and fitting them, against SciPy and MuJoCo."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import yaml
from conftest import make_rig, rl_robot
from mujoco_recordings import MisjudgedRig, log_swing
from scipy.signal import lsim

import rl_robot as api
from rl_robot.adaptation.clearance import room_for
from rl_robot.config.loader import load_settings
from rl_robot.policies.policy_file import read_policy
from rl_robot.robots.settings import SoftnessSettings
from rl_robot.robots.softness import advance_deflection, softness_record

STAMP_ERROR = 0.007


def test_a_bend_follows_its_differential_equation():
    compliance = np.zeros((3, 12))
    compliance[1, [0, 5, 7]] = 0.003, 0.01, 0.002  # acceleration 0, speed 2, speeds 0 and 1
    settings = SoftnessSettings(
        frequency=[15] * 3, damping=[0.4] * 3, compliance=compliance.tolist()
    )
    times = np.arange(0, 2, 0.004)
    waypoints = np.sin(times[:, None, None] * np.arange(1, 10).reshape(3, 3))
    bend, record, ours = np.zeros(6), softness_record(settings, 3), [0.0]
    for before, after in pairwise(waypoints):
        advance_deflection(record, bend, before, after, 0.004)
        ours.append(bend[2])
    speeds = waypoints[:, 1]
    load = 0.003 * waypoints[:, 2, 0] + 0.01 * speeds[:, 2] + 0.002 * speeds[:, 0] * speeds[:, 1]
    np.testing.assert_allclose(ours, lsim(([225], [1, 12, 225]), load, times)[1], atol=1e-5)


def test_fits_drag_mount_and_timing_of_a_pybullet_rig(trained_run, rig):
    from demo_recordings import run_episode

    from rl_robot.adaptation.attempts import logged_attempts
    from rl_robot.adaptation.identification import identify

    true = {"rig.ball_drag": 0.05, "rig.arm.servo_lag": 0.02, "rig.string_length": 0.42}
    true |= {"episode.string_spread": 0, "episode.command_delay": [0.012, 0.012]}
    actual = make_rig(
        "rig.arm.cup_position=[0, 0.004, 0.156]", *(f"{k}={v}" for k, v in true.items())
    )
    policy = read_policy(trained_run[0]).policy
    recordings = [
        run_episode(actual, lambda _, seen: policy.act(seen), n).recording for n in range(4)
    ]
    swings = [swing for each in recordings for swing in logged_attempts(each, rig)]
    found = identify(swings, load_settings(), rig)
    fitted = found.settings.rig
    assert fitted.string_length == pytest.approx(0.42, abs=0.001)
    assert fitted.ball_drag == pytest.approx(0.05, abs=0.01)
    np.testing.assert_allclose(fitted.arm.cup_position, [0, 0.004, 0.156], atol=0.0015)
    assert [
        each.value for each in found.servos.estimates[:2] if each.is_determined
    ] == pytest.approx([0.012, 0.02], abs=0.003)
    assert (fitted.arm.softness.frequency, fitted.arm.is_identified) == ([], True)


def test_a_short_log_of_an_exact_rig_corrects_neither_sensor_nor_mount(tmp_path):
    """A bag of sim_node, whose straight string of 0.4027 m hung from the cup's floor."""
    shutil.copytree(Path(__file__).parent / "data/stored/0.1.0/attempt", tmp_path / "attempt")
    api.identify(tmp_path, tmp_path / "rig.yaml", {"rig.string_wraps": False})
    fitted, usual = load_settings([tmp_path / "rig.yaml"]), load_settings()
    np.testing.assert_allclose(fitted.ball_sensor.position, 0, atol=0.0005)
    np.testing.assert_allclose(fitted.rig.arm.cup_position, usual.rig.arm.cup_position, atol=0.0005)
    assert fitted.rig.string_length == pytest.approx(0.4027, abs=0.0005)


@pytest.mark.parametrize("given", [{}, {"restitution": 0.0, "friction": 0.5}])
def test_an_earlier_versions_dead_contacts_are_not_written_as_if_measured(given, tmp_path):
    log, config = Path(__file__).parent / "data/stored/0.1.0/attempt", tmp_path / "rig.yaml"
    result = api.identify(log, config, {"rig": given} if given else {})
    fitted, usual = load_settings([config]).rig, load_settings().rig
    for key in ("restitution", "floor_restitution", "friction", "string_wraps", "ball_drag"):
        assert getattr(fitted, key) == given.get(key, getattr(usual, key))
    assert "rig.floor_restitution" in result["notes"][0]


def swing_on_a_soft_arm(bag, policy, seed, length=0.34):
    """Whether it caught."""
    arm = MisjudgedRig(seed, length)
    log_swing(bag, policy, arm, stamp_error=STAMP_ERROR)
    assert arm.controller.violations() == 0
    return bool(arm.catches)


def test_two_misses_are_enough_to_catch_on_a_soft_arm(trained_run, tmp_path):
    logs, config = tmp_path / "bags", tmp_path / "rig.yaml"
    logs.mkdir()
    for seed, length in enumerate([0.41, 0.34, 0.34]):  # the string was changed
        assert not swing_on_a_soft_arm(logs / f"attempt-{seed}", trained_run[0], seed, length)
    damaged = shutil.copytree(next(logs.iterdir()), logs / "attempt-29990101")
    next(damaged.glob("*.mcap")).write_bytes(b"\x89MCAP")
    process = rl_robot("identify", logs, "--out", config, "--json", "--set=guards.homing_speed=0.3")
    result, written = json.loads(process.stdout), yaml.safe_load(config.read_text())
    assert (result["swings"], len(result["skipped"])) == (2, 2)
    assert written["rig"]["string_length"] == pytest.approx(0.34, abs=0.001)
    np.testing.assert_allclose(
        written["ball_sensor"]["position"], -MisjudgedRig.OFFSET, atol=0.0015
    )
    assert written["ball_sensor"]["delay"] == pytest.approx(STAMP_ERROR, abs=0.001)
    assert written["sensing"]["delay"][0] < 0.04 < written["sensing"]["delay"][1]
    assert written["guards"] == {"homing_speed": 0.3}
    assert written["rig"]["arm"]["softness"]["frequency"]
    unknown = {each["name"] for each in result["values"] if not each["is_determined"]}
    assert {"cup mount x", "panda_joint7 trails by"} <= unknown  # x points up
    assert not {"string length", "sensor offset z"} & unknown
    assert (tmp_path / "rig.png").read_bytes().startswith(b"\x89PNG")
    assert rl_robot("identify", logs, "--out", config).returncode == 2  # it would be replaced

    options = (
        "--config",
        config,
        "--set=training.gif=false",
        "--set=training.evaluation_episodes=10",
    )
    assert rl_robot("train", *options, "--out", tmp_path / "run").returncode == 0
    for seed in range(2):  # the policy has the calibration
        assert swing_on_a_soft_arm(tmp_path / f"after-{seed}", tmp_path / "run", seed)


@pytest.mark.parametrize("stray", [0.01, 0.12])
def test_a_straying_tool_is_kept_out_of_a_box_and_the_arm_still_has_room(stray):
    rig = make_rig("rig.keep_out=[{low: [1.3, -1, 0], high: [2, 1, 2]}]")
    changes, notes = room_for(stray, rig)
    fitted = rig.changed(changes).settings  # which refuses a rig without room
    nearest_command = fitted.rig.keep_out[0].low[0] - fitted.control.clearance
    assert nearest_command + stray == pytest.approx(1.3 - rig.settings.control.clearance)
    assert len(notes) == (stray > 0.1)


def test_a_folder_without_swings_is_refused(tmp_path):
    process = rl_robot("identify", tmp_path, "--out", tmp_path / "rig.yaml")
    assert (process.returncode, list(tmp_path.iterdir())) == (2, [])
