import numpy as np
import pytest
from conftest import make_rig
from scipy.interpolate import CubicSpline

from rl_robot.core.compiled import new_record
from rl_robot.policies.policy_file import read_policy
from rl_robot.simulation.environment import ArmEnv
from rl_robot.tasks.controller import controller_layout, start_controller
from rl_robot.tasks.tool_path import path_end
from rl_robot.tasks.tracker import add_sighting, predict_ball


class Watcher:
    """The tracker beside a still tool, from which positions are given."""

    def __init__(self, rig):
        self.rig, self.tool = rig.record, rig.home_pose.tool
        controller = new_record(controller_layout(rig.layouts))
        start_controller(controller, self.rig, rig.home)
        self.tracker, self.path = controller.tracker, controller.path

    def see(self, stamp, offset):
        seen = tuple(self.tool + offset)
        return add_sighting(self.tracker, self.rig, self.path, float(stamp), seen, stamp + 0.015)

    def predict(self, now):
        predict_ball(self.tracker, self.rig, self.path, now, now)
        ball = self.tracker.predicted
        return ball.position - self.tool, ball.velocity.copy(), ball.is_carried


def watch_a_fall(rig, x):
    """A ball seen hanging, then falling from 0.3 m until it is just above the rim."""
    watcher = Watcher(rig)
    watcher.see(0, (0, 0, -0.4))
    for time in np.arange(0, 0.21, 1 / 120):
        watcher.see(0.01 + time, (x, 0, 0.3 - 9.81 / 2 * time**2))
    return watcher


@pytest.mark.parametrize("true_length", [0.4, 0.44])
def test_predictions_match_pybullet_through_taut_and_slack(trained_run, true_length):
    policy = read_policy(trained_run[0]).policy
    rig, predictions, truth = make_rig(f"rig.string_length={true_length}"), [], []
    rig.record.start.string_length = rig.record.string_length = 0.4  # what the tracker is told
    rig.record.start.position = rig.home_pose.tool - (0, 0, 0.4)
    with ArmEnv(rig) as environment:
        observation, _ = environment.reset(seed=1)
        controller, world = environment.attempt.controller, environment.world
        for step in range(1, 200):
            observation = environment.step(policy.act(observation))[0]
            time = path_end(controller.path)
            predict_ball(controller.tracker, rig.record, controller.path, step * 0.02, time)
            predicted, position = controller.tracker.predicted, world.ball.position
            if predicted.is_carried:
                break
            predictions.append((time, *predicted.position, *predicted.velocity))
            truth.append((step * 0.02, *position, np.linalg.norm(position - world.tool.position)))
        measured = controller.tracker.ball.string_length
        assert measured == pytest.approx(world.ball.string_length, abs=0.001)
    truth, predictions = np.array(truth), np.array(predictions)[10:-3]
    path = CubicSpline(truth[:, 0], truth[:, 1:4])
    assert truth[-1, 4] < 0.3  # the string did go slack
    assert np.abs(predictions[:, 1:4] - path(predictions[:, 0])).max() < 0.005
    assert np.abs(predictions[:, 4:] - path(predictions[:, 0], 1)).max() < 0.08


def test_a_ball_that_vanishes_through_the_rim_is_caught(rig):
    watcher = watch_a_fall(rig, 0.005)
    assert watcher.predict(0.24)[2]
    assert not watcher.tracker.ball.is_carried  # too soon to miss it
    assert watcher.predict(0.3)[2]
    assert watcher.predict(60.0)[2]
    assert watcher.tracker.ball.is_carried


def test_a_pose_that_freezes_at_the_rim_is_a_catch_too(rig):
    watcher = watch_a_fall(rig, 0.005)
    frozen = watcher.tracker.last_seen - watcher.tool
    assert not any(watcher.see(stamp, frozen) for stamp in np.arange(0.22, 0.4, 1 / 120))
    assert watcher.predict(0.4)[2]


def test_a_stray_pose_that_freezes_takes_no_catch_away(rig):
    watcher = watch_a_fall(rig, 0.005)
    assert watcher.predict(0.3)[2]
    assert not any(watcher.see(stamp, (0.3, 0, -0.2)) for stamp in np.arange(0.3, 0.5, 1 / 120))
    assert watcher.predict(0.5)[2]


def test_a_ball_that_vanishes_beside_the_cup_is_not(rig):
    watcher = watch_a_fall(rig, 0.07)
    assert not any(watcher.predict(now)[2] for now in np.arange(0.24, 2, 0.02))


def test_a_ball_that_is_seen_again_is_no_longer_caught(rig):
    watcher = watch_a_fall(rig, 0.0)
    watcher.predict(0.3)
    for stamp in 0.3 + np.arange(6) / 120:
        watcher.see(stamp, (stamp - 0.2, 0, 0.1))
    assert not watcher.predict(0.35)[2]


@pytest.mark.parametrize(
    ("stamp", "offset"),
    [
        (0.51, (0.3, 0, -0.2)),
        (0.51, (np.nan, 0, -0.4)),
        (0.1, (0.01, 0, -0.4)),
        (np.inf, (0, 0, -0.4)),
    ],
)
def test_a_bad_sighting_changes_nothing(rig, stamp, offset):
    watcher = Watcher(rig)
    for time in np.arange(0, 0.5, 1 / 120):
        assert watcher.see(time, (0, 0, -0.4))
    assert not watcher.see(stamp, offset)
    np.testing.assert_allclose(watcher.predict(0.55)[0], (0, 0, -0.4), atol=1e-6)


def dropped(times, restitution):
    """Heights and speeds upwards of a ball that is let go 0.4 m above a still paddle at time 0."""
    fall = np.sqrt(2 * 0.38 / 9.81)
    halves = fall * restitution ** np.arange(8)  # of each flight
    peaks_at = 2 * halves.cumsum() - halves - fall
    flight = np.searchsorted(peaks_at + halves, times)
    since_peak = np.maximum(times, 0) - peaks_at[flight]
    return 0.02 + 9.81 / 2 * (halves[flight] ** 2 - since_peak**2), -9.81 * since_peak


@pytest.mark.parametrize("restitution", [0.8, 0.88])
def test_a_ball_is_followed_through_its_release_and_its_bounces(paddle_rig, restitution):
    watcher, random = Watcher(paddle_rig.changed({"rig.ball_drag": 0})), np.random.default_rng(0)
    times = np.arange(240) / 120 - 0.403
    heights, rises = dropped(times, restitution)
    ahead, errors = dropped(times + 0.06, restitution), []
    for time, height in zip(times, heights, strict=True):
        assert watcher.see(time + 0.403, random.normal((0.02, 0, height), 0.0005))
        assert watcher.tracker.ball.is_waiting == (time < 0) or 0 < time < 0.06
        errors.append(np.concatenate(watcher.predict(time + 0.463)[:2]))
    errors = np.abs(errors - np.insert(np.transpose(ahead), [0, 0, 1, 1], [0.02, 0, 0, 0], axis=1))
    # It cannot know of a release or of a bounce's strength before it has seen them.
    events = np.r_[0, times[np.diff(rises, prepend=0) > 1]]
    is_clear = (np.abs(times[:, None] - events - 0.015) > 0.09).all(axis=1)
    assert len(events) == 5
    assert errors[is_clear, :3].max() < 0.005
    assert errors[is_clear, 3:].max() < 0.06
    assert errors[times > 0.1, :3].max() < 0.015


@pytest.mark.parametrize("stray", [(0, 0, -0.01), (0.04, 0, 0), (0.5, 0.5, 0)])
def test_one_stray_sighting_is_no_release(paddle_rig, stray):
    watcher, random, held = Watcher(paddle_rig), np.random.default_rng(0), np.array([0.02, 0, 0.45])
    for number in range(60):
        watcher.see(
            number / 120, random.normal(held + np.multiply(number % 20 == 9, stray), 0.0005)
        )
        position, velocity, _ = watcher.predict(number / 120 + 0.06)
        assert watcher.tracker.ball.is_waiting
        assert np.linalg.norm(position - held) < 0.002
        assert not velocity.any()
