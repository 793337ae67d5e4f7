"""Recordings become what the environment itself would have seen, done and paid."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import make_rig
from demo_recordings import run_episode, sway, without_ball
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_robot.policies.policy_file import read_policy
from rl_robot.recordings.conversion import convert
from rl_robot.recordings.recording import Command, Joints, Sightings, Span
from rl_robot.recordings.smoothing import noise_level
from rl_robot.recordings.tool_motion import driven_positions, tool_poses
from rl_robot.tasks.ball_in_cup.rewards import KOBER_PETERS_ALPHA

SEED = 1


@pytest.fixture(scope="module")
def policy(trained_run):
    return read_policy(trained_run[0]).policy


@pytest.fixture(scope="module")
def catch(rig, policy):
    act = policy.start()
    run = run_episode(rig, lambda _, observation: act(observation), SEED)
    assert run.episode.is_success
    return run


def only(recording, rig):
    (demonstration,), skipped = convert(recording, rig)
    assert not skipped
    return demonstration


def noisy(joints, noise):
    return joints._replace(positions=np.random.default_rng(0).normal(joints.positions, noise))


def distance_from_path(points, path):
    """The largest, whatever the timing."""
    dense = np.linspace(path[:-1], path[1:], 20).reshape(-1, 3)
    return np.linalg.norm(points[:, None] - dense, axis=2).min(axis=1).max()


def test_with_commands_it_matches_the_environment(rig, catch):
    shown, true = only(catch.recording, rig), catch.episode
    steps = min(len(shown.actions), len(true.actions))
    assert abs(len(shown.actions) - len(true.actions)) <= 1
    executed = true.observations[1:, rig.entries["joint_acceleration"]]
    assert shown.actions[:steps] == pytest.approx(executed[:steps], abs=1e-3)
    assert shown.observations[:steps] == pytest.approx(true.observations[:steps], abs=0.02)
    assert shown.episode(rig).rewards.sum() == pytest.approx(true.rewards.sum(), abs=0.03)
    assert (shown.is_success, shown.is_terminated, shown.notes) == (True, True, ())


@pytest.mark.parametrize("noise", [0, 3e-4])
def test_without_commands_actions_still_fit_their_observations(rig, policy, catch, noise):
    joints = noisy(catch.recording.joints, noise)
    shown = only(replace(catch.recording, joints=joints, command=None), rig)
    assert (shown.is_success, shown.limit_violations) == (True, 0)
    total = catch.episode.rewards.sum()
    assert shown.episode(rig).rewards.sum() == pytest.approx(total, abs=0.05)

    # The policy that swung would choose these actions in these observations, and not a step off.
    steps = np.arange(5, shown.observations[:, rig.entries["in_cup"]].argmax() - 2)
    act = policy.start()
    chosen = np.array([act(shown.observations[step]).copy() for step in steps])
    early, aligned, late = (np.abs(shown.actions[steps + by] - chosen).mean() for by in (-1, 0, 1))
    assert aligned < min(early, late)

    replay = run_episode(rig, lambda step, _: shown.actions[step], SEED, len(shown.actions))
    assert distance_from_path(replay.cups, np.vstack([rig.home_pose.tool, catch.cups])) < 0.005


@pytest.mark.parametrize("share", [0.65, 0.7])
def test_a_miss_is_measured_as_the_referee_does(policy, share):
    act, rig = policy.start(), make_rig("reward.approach=0", "reward.effort=0", "reward.shaping=0")
    run = run_episode(rig, lambda _, observation: share * act(observation), SEED)
    swing = Span(0.0, rig.period * len(run.episode.actions), is_policy=True)
    shown = only(replace(run.recording, attempts=(swing,)), rig)
    assert (run.episode.is_success, shown.is_success) == (False, False)
    assert np.isfinite(shown.misses).any()
    theirs, ours = (
        np.sqrt(-np.log(each.rewards.sum() / rig.settings.reward.kober_peters) / KOBER_PETERS_ALPHA)
        for each in (run.episode, shown.episode(rig))
    )
    assert ours == pytest.approx(theirs, abs=0.005)  # m


def test_a_swing_from_another_pose_is_moved_to_home(rig, catch):
    """All seven joints lead the cup along the same path, a little lower and to the side."""
    recording, shift = catch.recording, np.array([0.0, 0.05, -0.05])
    wanted = tool_poses(rig, recording.joints.positions)[0] + shift
    positions = driven_positions(rig, np.vstack([wanted[:1].repeat(5, axis=0), wanted]))[5:]
    sightings = recording.sightings._replace(positions=recording.sightings.positions + shift)
    joints = recording.joints._replace(positions=positions)
    shown = only(replace(recording, joints=joints, sightings=sightings, command=None), rig)
    assert shown.is_terminated
    assert "shifted by 0.07 m" in shown.notes[0]
    assert shown.observations[0, :3] == pytest.approx(0)
    assert shown.positions[0] == pytest.approx(positions[0], abs=1e-3)


def test_a_ball_that_vanishes_early_or_is_not_held_is_no_catch(rig, catch):
    recording = catch.recording
    stamps, _, points = recording.sightings
    cups = catch.cups[(stamps / rig.period).astype(int).clip(0, len(catch.cups) - 1)]
    last_far = stamps[np.linalg.norm(points - cups, axis=1) > 0.3][-1]
    lost = Sightings(*(column[stamps <= last_far] for column in recording.sightings))
    assert not only(replace(recording, sightings=lost), rig).is_success
    kept = recording.joints.stamps < recording.sightings.stamps[-1] + 0.3
    cut = only(replace(recording, joints=Joints(*(each[kept] for each in recording.joints))), rig)
    assert not cut.is_success
    assert "hold_time" in cut.notes[-1]


def test_a_ball_that_does_not_hang_from_the_cup_is_refused(rig, catch):
    sightings = catch.recording.sightings
    far = sightings._replace(positions=1000 * sightings.positions)
    demonstrations, (reason,) = convert(replace(catch.recording, sightings=far), rig)
    assert not demonstrations
    assert "ball_sensor" in reason


def test_all_joints_are_mapped_onto_the_driven_ones(rig):
    joints = sway(rig)
    shown = only(without_ball(noisy(joints, 2e-4)), rig)
    assert not shown.has_ball
    ball = np.r_[rig.entries["ball_offset"], rig.entries["ball_velocity"]]
    assert not shown.observations[:, ball].any()
    assert 1.4 < len(shown.actions) * rig.period < 2.1
    replay = run_episode(rig, lambda step, _: shown.actions[step], 0, len(shown.actions))
    path = tool_poses(rig, joints.positions)[0]
    assert distance_from_path(replay.cups, path) < 0.003
    assert np.ptp(replay.cups, axis=0) == pytest.approx(np.ptp(path, axis=0), abs=0.003)


def test_commands_that_the_arm_did_not_follow_are_not_used(rig):
    joints, times = sway(rig), np.arange(0, 5, rig.period)
    elsewhere = np.tile([rig.home + 0.5, 0 * rig.home, 0 * rig.home], (len(times), 1, 1))
    shown = only(without_ball(joints, command=Command(times, elsewhere)), rig)
    assert np.array_equal(shown.actions, only(without_ball(joints), rig).actions)


def test_excess_is_reported_and_the_actions_keep_the_limits(rig):
    shown = only(without_ball(sway(rig, seconds=0.5, size=0.4)), rig)
    assert shown.limit_violations > 0
    assert any("panda_joint1 reaches" in note and "velocity" in note for note in shown.notes)
    assert any("off the recorded path" in note for note in shown.notes)
    shares = np.r_[rig.entries["joint_velocity"], rig.entries["joint_acceleration"]]
    assert np.abs(shown.observations[:, shares]).max() < 1.001


@settings(max_examples=12)
@given(
    count=st.integers(0, 3),
    rate=st.sampled_from([30, 100, 1000]),
    noise=st.sampled_from([0, 1e-4, 1e-3]),
)
def test_rests_part_demonstrations_and_noise_breaks_no_limit(rig, count, rate, noise):
    parts = [sway(rig, rate=rate, size=0)] + [sway(rig, rate=rate, size=0.3)] * count
    positions = np.vstack([part.positions for part in parts])
    joints = Joints(np.arange(len(positions)) / rate, positions)
    demonstrations, _ = convert(without_ball(noisy(joints, noise)), rig)
    assert [each.limit_violations for each in demonstrations] == [0] * count


@given(noise=st.floats(1e-5, 1e-2), seed=st.integers(0, 100))
def test_noise_is_told_from_motion_at_uneven_times(noise, seed):
    random = np.random.default_rng(seed)
    times = random.uniform(0.0005, 0.004, 2000).cumsum()
    values = random.normal(np.sin(5 * times), noise)[:, None]
    assert noise_level(times, values) == pytest.approx(noise, rel=0.2)
