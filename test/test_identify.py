"""Soft servos, drag, and fitting them, against SciPy and MuJoCo."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import yaml
from conftest import make_rig, rl_robot
from scipy.signal import lsim

import rl_robot as api
from rl_robot.config.loader import load_settings
from rl_robot.policies.policy_file import read_policy
from rl_robot.robots.settings import SoftnessSettings
from rl_robot.robots.softness import advance_deflection, softness_record
from rl_robot.tasks.ball_in_cup.physics import advance_ball
from rl_robot.tasks.physics import GRAVITY

TRUE_OFFSET, STAMP_ERROR = np.array([0.008, -0.009, 0.006]), 0.007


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


def test_a_falling_ball_slows_as_the_closed_form_says():
    ball = velocity = still = (0.0, 0.0, 0.0)
    for _ in range(1000):
        ball, velocity, _ = advance_ball(ball, velocity, still, still, still, 99.0, 0.001, 0.2)
    top_speed = np.sqrt(GRAVITY / 0.2)
    assert -velocity[2] == pytest.approx(top_speed * np.tanh(GRAVITY / top_speed), rel=1e-3)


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
    assert not fitted.arm.softness.frequency


def test_a_short_log_of_an_exact_rig_corrects_neither_sensor_nor_mount(tmp_path):
    """A bag of sim_node, in which the ball hangs 0.4027 m below the cup."""
    shutil.copytree(Path(__file__).parent / "data/stored/0.1.0/attempt", tmp_path / "attempt")
    api.identify(tmp_path, tmp_path / "rig.yaml")
    fitted, usual = load_settings([tmp_path / "rig.yaml"]), load_settings()
    np.testing.assert_allclose(fitted.ball_sensor.position, 0, atol=0.0005)
    np.testing.assert_allclose(fitted.rig.arm.cup_position, usual.rig.arm.cup_position, atol=0.0005)
    assert fitted.rig.string_length == pytest.approx(0.4027, abs=0.0005)


@pytest.fixture(scope="module")
def soft_rig():
    pytest.importorskip("rclpy", reason="rclpy is not installed; scripts/test installs it")
    from driver_bench import Bench
    from mujoco_rig import MujocoRig
    from stand_in_controller import nanoseconds

    def stamp_late(message):
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(nanoseconds(stamp) + round(1e9 * STAMP_ERROR), 10**9)
        return message

    def attempts(folder, policy, count, length=0.34):
        folder.mkdir(exist_ok=True)
        arm = MujocoRig(1, length, delay=0.04, offset=TRUE_OFFSET, is_soft=True)
        bench = Bench(folder, arm, policy=policy)
        bench.edit_sighting = stamp_late
        try:
            bench.run(0.2)
            for _ in range(count):
                bench.attempt()
        finally:
            bench.close()
        assert arm.controller.violations() == 0
        return arm.catches

    return attempts


def test_two_misses_are_enough_to_catch_on_a_soft_arm(soft_rig, trained_run, tmp_path):
    soft_rig(tmp_path, trained_run[0], 1, length=0.41)  # before the string was changed
    assert soft_rig(tmp_path, trained_run[0], 2) == 0
    logs, config = tmp_path / "bags", tmp_path / "rig.yaml"
    damaged = shutil.copytree(next(logs.iterdir()), logs / "attempt-29990101")
    next(damaged.glob("*.mcap")).write_bytes(b"\x89MCAP")
    process = rl_robot("identify", logs, "--out", config, "--json", "--set=guards.homing_speed=0.3")
    result, written = json.loads(process.stdout), yaml.safe_load(config.read_text())
    assert (result["swings"], len(result["skipped"])) == (2, 2)
    assert written["rig"]["string_length"] == pytest.approx(0.34, abs=0.001)
    np.testing.assert_allclose(written["ball_sensor"]["position"], -TRUE_OFFSET, atol=0.0015)
    assert written["ball_sensor"]["delay"] == pytest.approx(STAMP_ERROR, abs=0.001)
    assert written["sensing"]["delay"][0] < 0.04 < written["sensing"]["delay"][1]
    assert written["guards"] == {"homing_speed": 0.3}
    unknown = {each["name"] for each in result["values"] if not each["is_determined"]}
    assert {"cup mount x", "panda_joint7 trails by"} <= unknown  # x points up
    assert not {"string length", "sensor offset z"} & unknown
    assert (tmp_path / "rig.png").read_bytes().startswith(b"\x89PNG")
    assert rl_robot("identify", logs, "--out", config).returncode == 2  # it would be replaced

    options = "--config", config, "--set=training.gif=false"
    assert rl_robot("train", *options, "--out", tmp_path / "run").returncode == 0
    assert soft_rig(tmp_path / "after", tmp_path / "run", 2) == 2  # the policy has the calibration


def test_a_folder_without_swings_is_refused(tmp_path):
    process = rl_robot("identify", tmp_path, "--out", tmp_path / "rig.yaml")
    assert (process.returncode, list(tmp_path.iterdir())) == (2, [])
