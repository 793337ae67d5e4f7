"""Fitting the cup's restitutions, against MuJoCo."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import make_rig
from mujoco_recordings import Recorder, log_swing
from mujoco_rig import MujocoRig

from rl_robot.adaptation.attempts import LoggedAttempt
from rl_robot.adaptation.ball_fit import BallFit
from rl_robot.adaptation.bounce_fit import fit_bounces
from rl_robot.adaptation.robot_trainer import RobotTrainer
from rl_robot.config.loader import load_settings
from rl_robot.policies.policy_file import read_policy
from rl_robot.recordings.smoothing import SmoothJoints
from rl_robot.replay.buffer import make_replay

EXACT_SENSOR = BallFit(np.zeros(7), [], noise=0.0005, error=0.0, earlier_delays={})
ON_THE_FLOOR, ON_THE_RIM, BESIDE = 0.0, 0.041, 0.08  # m from the cup's axis


def drop(aside, seed=0, **contacts):
    """From 0.3 m above a still cup's floor."""
    recorder = Recorder(arm := MujocoRig(seed, **contacts))
    arm.place_ball(np.array([aside, 0, 0.3]))
    for _ in range(600):
        arm.step()
    recording = recorder.recording(0.0)
    joints, seen = SmoothJoints(recording.joints, 0.0, 0.02), recording.sightings
    return LoggedAttempt("", 0.0, arm.time, joints, None, seen, seen, [])


def determined(attempts, rig):
    found = fit_bounces(attempts, EXACT_SENSOR, rig)
    return {key: each.value for key, each in found.items() if each.is_determined}


@pytest.mark.parametrize(
    ("aside", "key", "true"),
    [
        (ON_THE_FLOOR, "floor_restitution", 0.6),
        (ON_THE_FLOOR, "floor_restitution", 0.85),
        (ON_THE_RIM, "restitution", 0.3),
        (ON_THE_RIM, "restitution", 0.8),
    ],
)
def test_a_bounce_gives_the_restitution_of_what_it_hit_and_no_other(rig, aside, key, true):
    assert determined([drop(aside, **{key: true})], rig) == {key: pytest.approx(true, abs=0.05)}


@pytest.mark.parametrize("aside", [ON_THE_FLOOR, BESIDE])
def test_a_ball_that_is_not_seen_to_bounce_determines_nothing(rig, aside):
    assert determined([drop(aside, restitution=0.9, floor_restitution=0.1)], rig) == {}


def test_a_bounce_that_the_cup_cannot_explain_determines_nothing(rig):
    attempt = drop(ON_THE_FLOOR, floor_restitution=0.8)
    stamps, _, points = attempt.sightings
    snagged = points + np.outer((stamps - 0.24).clip(0), [1.5, 0, 0])
    seen = attempt.sightings._replace(positions=snagged)
    assert determined([replace(attempt, all_sightings=seen)], rig) == {}


def test_the_newest_floor_counts(rig):
    attempts = [drop(ON_THE_FLOOR, floor_restitution=each) for each in (0.85, 0.85, 0.6)]
    assert determined(attempts, rig) == {"floor_restitution": pytest.approx(0.6, abs=0.05)}


class BareBowl(MujocoRig):
    """So wide and shallow that a ball bounces over its rim, however gently it came in."""

    DEPTH, RADIUS = 0.03, 0.05


def test_the_trainer_learns_from_bounce_outs(trained_run, tmp_path):
    assignments = f"rig.cup_depth={BareBowl.DEPTH}", f"rig.cup_radius={BareBowl.RADIUS}"
    (tmp_path / "attempts").mkdir()
    for seed in range(2):
        arm = BareBowl(seed, radius=BareBowl.RADIUS, restitution=0.85, floor_restitution=0.85)
        log_swing(tmp_path / "attempts" / f"attempt-{seed}", trained_run[0], arm, assignments)
        assert arm.bounce_outs
    settings, policy = load_settings([], assignments), read_policy(trained_run[0]).policy
    trainer = RobotTrainer(
        settings, make_rig(*assignments), policy, tmp_path, None, make_replay(settings)
    )
    fitted = next(trainer.run())
    written = load_settings([tmp_path / "identified.yaml"]).rig.floor_restitution
    assert written == pytest.approx(0.85, abs=0.1)  # the config says 0.25
    # Every later score and training is on this rig.
    assert trainer.problem.rig.record.floor_restitution == written
    assert fitted.metrics["floor_restitution"] == written
