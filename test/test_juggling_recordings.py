"""Demonstrations and `identify` for a task that goes on, against PyBullet and MuJoCo."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import make_rig
from demo_recordings import entries_of, message, run_episode, status, write_bag
from mujoco_recordings import Recorder
from mujoco_rig import PaddleRig
from stepped_bench import SteppedBench

import rl_robot as api
from rl_robot.adaptation.attempts import logged_attempts
from rl_robot.adaptation.identification import identify
from rl_robot.adaptation.robot_trainer import RobotTrainer
from rl_robot.config.loader import load_settings
from rl_robot.policies.policy_file import read_policy
from rl_robot.recordings.conversion import convert
from rl_robot.recordings.recording import Joints, Sightings, Span
from rl_robot.replay.buffer import make_replay
from rl_robot.tasks.paddle_juggle.task import PaddleJuggle

DURATION = 4.0  # s
TASK = "task=paddle-juggle", f"episode.duration={DURATION}"
RESTITUTION, OFFSET, STAMP_ERROR = 0.78, np.array([0.0, 0.0, 0.006]), 0.005


@pytest.fixture(scope="module")
def short_rig():
    return make_rig(*TASK)


@pytest.fixture(scope="module")
def runs(juggling_run):
    """One that outlasts DURATION, as an arm that brakes does, and one whose policy gives up."""
    act, rig = read_policy(juggling_run).policy.act, make_rig(*TASK, "episode.duration=5")
    good = run_episode(rig, lambda _, observation: act(observation), 0)
    bad = run_episode(rig, lambda step, observation: (step < 100) * act(observation), 1)
    assert (good.episode.is_success, bad.episode.is_success) == (True, False)
    good.recording = replace(good.recording, attempts=(Span(0.0, DURATION + 0.8, is_policy=True),))
    return good, bad


def log(path, run, task=TASK):
    """A bag as policy_node writes it."""
    settings = message("std_msgs/String", load_settings((), task).model_dump_json())
    states = status(0.0, "running"), status(DURATION + 0.8, "idle")
    write_bag(path, [("/policy/settings", 0, settings), *entries_of(run.recording), *states])


def test_bags_become_demonstrations_with_their_outcome(runs, tmp_path):
    for name, run in zip("ab", runs, strict=True):
        log(tmp_path / f"attempt-{name}", run)
    imported = api.import_demos(tmp_path, tmp_path / "demos")["imported"]
    assert [each["success"] for each in imported] == [True, False]
    assert imported[0]["seconds"] == pytest.approx(DURATION, abs=0.1)
    assert imported[0]["notes"] == []
    assert api.list_demos(tmp_path / "demos", plot=tmp_path / "demos.png") == imported


@pytest.mark.parametrize("has_command", [True, False])
def test_all_five_actions_are_recovered(runs, short_rig, has_command):
    true, recording = runs[0].episode, runs[0].recording
    recording = recording if has_command else replace(recording, command=None)
    (demo,), _ = convert(recording, short_rig)
    assert (demo.is_success, demo.is_terminated) == (True, False)
    offsets, steps = short_rig.entries["joint_offset"], len(demo.actions) - 10
    errors = [
        np.abs(true.observations[wait:][:steps, offsets] - demo.observations[:steps, offsets]).max()
        for wait in range(len(true.actions) - steps)
    ]
    assert min(errors) < (1e-4 if has_command else 0.01)  # rad
    rises = demo.observations[:, short_rig.entries["ball_velocity"]][:, 2]
    bounces = ((rises[:-1] < -1) & (rises[1:] > 0)).sum()
    assert np.isfinite(demo.misses).sum() == pytest.approx(bounces, abs=1)


def test_a_ball_that_is_not_seen_to_the_end_is_no_success(runs, short_rig):
    recording = runs[0].recording
    lost = Sightings(
        *(column[recording.sightings.stamps < DURATION] for column in recording.sightings)
    )
    cut = Joints(*(column[recording.joints.stamps < DURATION] for column in recording.joints))
    (unseen,), _ = convert(replace(recording, sightings=lost), short_rig)
    (short,), _ = convert(replace(recording, joints=cut), short_rig)
    assert (unseen.is_success, short.is_success) == (False, False)
    assert "episode.duration" in short.notes[-1]


def test_identify_keeps_to_one_task_and_writes_it(runs, tmp_path):
    log(tmp_path / "attempt-1", runs[1], task=())
    log(tmp_path / "attempt-2", runs[0])
    result = api.identify(tmp_path, tmp_path / "rig.yaml", ["rig.restitution=0.6"])
    assert "recorded for ball-in-cup" in result["skipped"][0]
    fitted = load_settings([tmp_path / "rig.yaml"])
    assert (fitted.task, fitted.episode.duration) == ("paddle-juggle", DURATION)
    assert 0.79 < fitted.rig.restitution < 0.89
    with pytest.raises(api.InputError, match=r"rig\.typo") as refusal:
        api.identify(tmp_path, tmp_path / "other.yaml", ["rig.typo=1"])
    assert "log_dir" not in str(refusal.value)


def test_the_trainer_takes_the_robots_restitution(juggling_run, short_rig, tmp_path):
    true = make_rig(*TASK, "rig.restitution=0.76", "episode.restitution_spread=0")
    settings = load_settings((), [*TASK, "robot.attempts=1", "training.evaluation_episodes=2"])
    (tmp_path / "attempts").mkdir()

    class Arm:
        def submit(self, job):
            self.run = run_episode(true, lambda _, seen: job.policy.act(seen), 0)

        def collect(self):
            log(tmp_path / "attempts" / "attempt-1", self.run)
            return [self.run.episode.outcome]

    policy = read_policy(juggling_run).policy
    trainer = RobotTrainer(settings, short_rig, policy, tmp_path, Arm(), make_replay(settings))
    trainer._mend = lambda *_: ()  # which may train for as long as a whole run
    list(trainer.run())
    written = load_settings([tmp_path / "identified.yaml"]).rig.restitution
    assert trainer.problem.rig.record.start.restitution == written == pytest.approx(0.76, abs=0.015)


def test_another_ball_is_skipped_and_the_usual_spread_shows_in_the_error(juggling_run, short_rig):
    act, attempts = read_policy(juggling_run).policy.act, {}
    for seed, value in enumerate([0.88, 0.80, 0.76]):
        true = make_rig(*TASK, f"rig.restitution={value}", "episode.restitution_spread=0")
        recording = run_episode(true, lambda _, seen: act(seen), seed).recording
        recording = replace(recording, source=f"ball {value}", command=None)
        (attempts[value],) = logged_attempts(recording, short_rig)
    settings = load_settings((), TASK)

    changed = identify([attempts[0.88], attempts[0.76]], settings, short_rig)
    assert [line[:26] for line in changed.skipped] == ["ball 0.88: its restitution"]
    assert changed.settings.rig.restitution == pytest.approx(0.76, abs=0.015)

    drawn = identify([attempts[0.88], attempts[0.80]], settings, short_rig)
    assert drawn.skipped == []
    assert drawn.changes["rig.restitution"] == pytest.approx(0.84, abs=0.02)
    assert drawn.estimates[0].error == pytest.approx(0.04, abs=0.01)


class OtherBall(PaddleRig):
    """Deader and slowed more than the config says, and seen by a sensor that is off."""

    DRAG = 1.3 * PaddleRig.DRAG

    def __init__(self):
        super().__init__(duration=DURATION, offset=OFFSET)

    def load(self):
        super().load(RESTITUTION)


@pytest.fixture(scope="module")
def other_ball(juggling_run):
    recorder = Recorder(arm := OtherBall(), STAMP_ERROR)
    arm.attempt(SteppedBench(juggling_run, arm, TASK))
    return replace(recorder.recording(arm.drop_at - 0.5), command=None)


def test_fits_restitution_and_drag_of_a_mujoco_rig(other_ball, short_rig):
    attempts = logged_attempts(other_ball, short_rig)
    fitted = identify(attempts, load_settings((), TASK), short_rig).settings
    # Three standard errors of so short an attempt.
    assert fitted.rig.restitution == pytest.approx(RESTITUTION, abs=0.015)
    assert fitted.rig.ball_drag == pytest.approx(OtherBall.DRAG / OtherBall.MASS, abs=0.01)
    assert fitted.ball_sensor.delay == pytest.approx(STAMP_ERROR, abs=0.002)
    assert fitted.ball_sensor.position == pytest.approx(-OFFSET, abs=0.002)


def test_a_task_that_names_nothing_still_gets_its_timing(juggling_run, monkeypatch):
    monkeypatch.setattr(PaddleJuggle, "fitted", {})
    true = "rig.arm.servo_lag=0.01", "episode.command_delay=[0.008, 0.008]"
    exact = (*TASK, "episode.restitution_spread=0")
    act, rig = read_policy(juggling_run).policy.act, make_rig(*exact)
    recording = run_episode(make_rig(*exact, *true), lambda _, seen: act(seen), 0).recording
    stamps, arrivals, points = recording.sightings
    late = replace(recording, sightings=Sightings(stamps + STAMP_ERROR, arrivals, points))
    found = identify(logged_attempts(late, rig), load_settings((), exact), rig)
    timing = np.mean(found.settings.episode.command_delay), found.settings.rig.arm.servo_lag
    assert timing == pytest.approx((0.008, 0.01), abs=0.003)
    assert found.settings.ball_sensor.delay == pytest.approx(STAMP_ERROR, abs=0.002)
    assert not any(key.startswith(("rig.ball", "rig.rest")) for key in found.changes)
