"""`identify` on logs of an unlucky day. The true rig is PyBullet's, with these settings."""

import errno
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from conftest import make_rig
from demo_recordings import entries_of, run_episode, status, write_bag

import rl_robot as api
from rl_robot.adaptation.attempts import logged_attempts
from rl_robot.adaptation.fit_file import config_text
from rl_robot.adaptation.identification import identify
from rl_robot.cli.main import make_parser
from rl_robot.config.loader import load_settings
from rl_robot.core.errors import LearningError
from rl_robot.policies.policy_file import read_policy
from rl_robot.recordings.recording import Joints, Sightings, Span

LENGTH, DELAY, LAG = 0.42, 0.012, 0.02
ONSET = 1.0  # s into the swing
# How far the arm has got along its path (s), by the time since the onset.
DISTURBANCES = {
    "stopped": lambda time: 0 * time,
    "stopped gently": lambda time: 0.2 * (1 - np.exp(-time / 0.2)),
    "paused": lambda time: (time - 0.1).clip(0),
    "slowed": lambda time: 0.8 * time,
    "slowed between messages": lambda time: time - 0.5 * (time % 0.02),
}


@pytest.fixture(scope="module")
def attempts(trained_run):
    true = {"rig.string_length": LENGTH, "rig.arm.servo_lag": LAG, "episode.string_spread": 0}
    true |= {"episode.command_delay": [DELAY, DELAY], "sensing.delay": [0.015, 0.015]}
    actual = make_rig(*(f"{key}={value}" for key, value in true.items()))
    policy = read_policy(trained_run[0]).policy
    runs = (run_episode(actual, lambda _, seen: policy.act(seen), seed) for seed in range(3))
    swings = (Span(0.0, np.inf, is_policy=True),)
    return [replace(run.recording, source=f"bag{n}", attempts=swings) for n, run in enumerate(runs)]


def disturbed(recording, name, onset=ONSET, last=np.inf):
    """The log ends at `last`."""
    stamps, positions = recording.joints
    reached = np.where(stamps < onset, stamps, onset + DISTURBANCES[name]((stamps - onset).clip(0)))
    positions = np.transpose([np.interp(reached, stamps, joint) for joint in positions.T])
    return replace(recording, joints=Joints(stamps[stamps < last], positions[stamps < last]))


def stamped_late(recording, error):
    stamps, arrivals, positions = recording.sightings
    return replace(recording, sightings=Sightings(stamps + error, arrivals + error, positions))


def fit(recordings, rig, settings=None):
    swings = [swing for each in recordings for swing in logged_attempts(each, rig)]
    return identify(swings, settings or load_settings(), rig)


def assert_is_the_true_rig(settings):
    assert not settings.rig.arm.softness.frequency
    trailing = np.mean(settings.episode.command_delay) + settings.rig.arm.servo_lag
    assert trailing == pytest.approx(DELAY + LAG, abs=0.003)
    assert settings.rig.string_length == pytest.approx(LENGTH, abs=0.0015)


@pytest.mark.parametrize("name", DISTURBANCES)
def test_what_the_arm_did_not_follow_is_left_out(attempts, rig, name):
    found = fit([attempts[0], disturbed(attempts[1], name)], rig)
    assert_is_the_true_rig(found.settings)
    assert "bag1: the arm did not follow" in config_text(found)
    assert "bag0" not in config_text(found)


@pytest.mark.parametrize("logged", [0.02, 0.05, 0.15])
def test_a_log_may_end_just_after_the_stop(attempts, rig, logged):
    killed = disturbed(attempts[0], "stopped", 1.4, last=1.4 + logged)
    assert_is_the_true_rig(fit([killed], rig).settings)


def test_a_swing_of_which_nothing_is_left_says_why(attempts, rig):
    with pytest.raises(LearningError, match="stopped, paused or slowed"):
        fit([disturbed(attempts[0], "stopped", 0.1)], rig)


@pytest.mark.parametrize("errors", [(0, 0, 0.03), (0.15, 0.04, -0.008)])
def test_the_newest_error_of_the_stamps_is_written(attempts, rig, errors):
    found = fit(map(stamped_late, attempts, errors), rig)
    assert found.settings.ball_sensor.delay == pytest.approx(errors[-1], abs=0.002)
    assert np.mean(found.settings.sensing.delay) == pytest.approx(0.015 + errors[-1], abs=0.003)
    assert_is_the_true_rig(found.settings)
    assert "changed between attempts" in config_text(found)


def test_what_is_not_determined_stays_as_configured(attempts):
    assignments = "rig.ball_drag=0.01234", "ball_sensor.position=[0, 0, 0.00123]"
    rig, settings = make_rig(*assignments), load_settings([], assignments)
    stamps, positions = attempts[0].joints
    brief = replace(attempts[0], joints=Joints(stamps[stamps < 0.7], positions[stamps < 0.7]))
    found = fit([brief], rig, settings)
    written = yaml.safe_load(config_text(found))
    assert {"ball drag", "sensor offset z"} <= {
        each.name for each in found.estimates if not each.is_determined
    }
    assert (written["rig"]["ball_drag"], written["ball_sensor"]["position"][2]) == (
        0.01234,
        0.00123,
    )


@pytest.fixture
def logs(attempts, tmp_path):
    """One bag that ends in mid-swing, so that it names no fault."""
    recording = disturbed(attempts[0], "stopped", 1.4, last=1.6)
    write_bag(tmp_path / "attempt-1", [*entries_of(recording), status(0.0, "swinging")])
    return tmp_path / "attempt-1"


def test_the_command_says_what_it_left_out(logs, tmp_path, capsys):
    arguments = make_parser().parse_args(["identify", str(logs), f"--out={tmp_path}/rig.yaml"])
    arguments.command(arguments)
    assert_is_the_true_rig(load_settings([tmp_path / "rig.yaml"]))
    assert "attempt-1: the arm did not follow" in capsys.readouterr().out


def test_a_failure_leaves_nothing_that_blocks_the_next_try(logs, tmp_path, monkeypatch):
    write_bytes, config, written = Path.write_bytes, tmp_path / "rig.yaml", []

    def fill_disk(path, data):
        written.extend([path] if path.parent == tmp_path else [])
        if len(written) > 1:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_bytes(path, data)

    with monkeypatch.context() as patches:
        patches.setattr(Path, "write_bytes", fill_disk)
        with pytest.raises(OSError, match="No space"):
            api.identify(logs, config)
    assert list(tmp_path.iterdir()) == [logs]

    api.identify(logs, config)
    config.unlink()  # as kill -9 between the two files leaves it
    assert api.identify(logs, config)["swings"] == 1
    (tmp_path / "photo.png").write_bytes(b"\x89PNG")
    with pytest.raises(api.InputError, match=r"photo\.png must be a new file"):
        api.identify(logs, tmp_path / "photo.yaml")
