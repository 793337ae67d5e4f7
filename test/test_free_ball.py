"""The default procedure, on paddle juggling. The rig's own judge says what really happened."""

from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import yaml
from mujoco_rig import HOME, PaddleRig
from scipy.spatial.transform import Rotation
from stepped_bench import SimNodeRig, SteppedBench

from rl_robot.deploy.attempt import Attempt
from rl_robot.deploy.calibration import Calibration
from rl_robot.deploy.flight import Flight
from rl_robot.deploy.routine import Routine
from rl_robot.deploy.strangers import PlacedSighting
from rl_robot.deploy.teleoperation import Teleoperation
from rl_robot.policies.policy_file import read_policy

SHORT = ["episode.duration=2.5", "guards.settle_timeout=1.5"]
PUSHER = SimpleNamespace(start=lambda: lambda _: np.full(5, 0.3))  # moves whenever it is let


@pytest.fixture
def bench(juggling_run):
    bench = SteppedBench(juggling_run, PaddleRig(duration=2.5), SHORT)
    bench.run(0.2)
    return bench


def get_ready(bench, routine="start"):
    assert bench.start(routine)
    assert bench.run(2, lambda: bench.state == "ready"), bench.supervisor.fault


def travel(bench):
    return np.abs(np.array(bench.rig.controller.path) - HOME).max()


@pytest.mark.parametrize("restitution", [0.80, 0.88])
def test_the_rig_bounces_as_the_task_says(restitution):
    rig, velocities = PaddleRig(), []
    rig.load(restitution)
    rig.chute[:], rig.push[:], rig.drop_at = (0.455, 0, 1.335), (0.1, 0, 0), 0.002
    while rig.time < 0.33:
        rig.step()
        velocities.append(rig.data.qvel[7:10].copy())
    before, after = min(velocities, key=lambda v: v[2]), max(velocities, key=lambda v: v[2])
    drag = 0.131  # 1/m, and the fall is 0.4 m
    assert -before[2] == pytest.approx(np.sqrt(9.81 / drag * -np.expm1(-0.8 * drag)), abs=0.015)
    assert -after[2] / before[2] == pytest.approx(restitution, abs=0.01)
    assert after[0] / before[0] == pytest.approx(3 / 5, abs=0.02)  # a hollow ball that rolls


def test_it_juggles_among_strays(juggling_run):
    bench = SteppedBench(juggling_run, PaddleRig(duration=2.5), SHORT[:1])
    random = np.random.default_rng(0)
    strays = [(0.7, 0.2, 0.7), (0.455, 0.0, 1.6), (0, 0, 0), (np.nan,) * 3]
    bench.edit_sighting = lambda seen: seen if random.random() < 0.9 else random.choice(strays)
    assert (bench.rig.attempt(bench), bench.station.result) == ("success", "success")
    assert bench.states[-4:] == ["ready", "running", "braking", "idle"]
    assert bench.rig.controller.violations() == 0


def test_a_ball_that_gets_away_is_a_failure(bench):
    get_ready(bench)
    bench.rig.drop_at = bench.rig.time
    bench.run(0.55)
    bench.rig.data.qvel[8] = 1.5
    assert bench.finish(2.5) == "failure", bench.supervisor.fault
    assert bench.rig.outcome == "it fell"


def test_a_ball_that_vanishes_in_flight_is_lost(bench):
    get_ready(bench)
    bench.rig.drop_at = bench.rig.time
    bench.run(0.5)
    bench.edit_sighting = lambda _: None
    bench.finish(0.3)
    assert "The ball is lost" in bench.supervisor.fault


def test_a_ball_that_vanishes_just_before_the_end_is_no_success(bench):
    get_ready(bench)
    bench.rig.drop_at = bench.rig.time
    bench.run(1, lambda: bench.state == "running")
    bench.run(2.5 - 0.23)
    bench.edit_sighting = lambda _: None
    assert bench.finish(3) == "failure", bench.supervisor.fault


@pytest.mark.parametrize("velocity", [(0, 0, 0), (0.2, 0, 0.1)])
def test_the_arm_does_not_follow_a_hand_that_takes_the_ball(bench, velocity):
    rig = bench.rig
    get_ready(bench)
    rig.drop_at = rig.time
    bench.run(1.05)
    taken_at, place = rig.time, rig.data.qpos[7:10].copy()
    rig.chute[2], rig.drop_at = 3.0, np.inf
    bench.edit_sighting = lambda seen: (
        seen - rig.chute + place + np.multiply(velocity, rig.time - taken_at)
    )
    assert bench.run(0.3, lambda: bench.state == "braking")
    assert bench.finish(3) == "failure"
    assert "held the ball" in bench.station.warnings[0]
    assert np.linalg.norm(rig.data.body("tool").xpos - (0.455, 0, rig.HOME_HEIGHT)) < 0.1


@pytest.mark.parametrize(("height", "is_held"), [(0.02, False), (0.2, True)])
def test_a_ball_may_roll_on_the_tool_but_not_above_it(bench, height, is_held):
    flight, found = Flight(bench.station.rig, 0.0035), []
    for time in np.arange(0, 0.5, 1 / 120):
        place = 0.1 * time, 0.0, height
        found.append(flight.is_held(PlacedSighting(time, place, place, place[0], height, False)))
    assert any(found) == is_held


def test_a_ball_that_is_lowered_by_hand_is_a_fault(bench):
    get_ready(bench)
    began = bench.rig.time
    bench.edit_sighting = lambda seen: seen - (0, 0, 0.3 * (bench.rig.time - began))
    bench.finish(0.3)
    assert "does not fall" in bench.supervisor.fault
    bench.run(0.5)
    assert travel(bench) < 0.05


def test_the_next_ball_in_the_chute_is_ignored(bench):
    rig, random = bench.rig, np.random.default_rng(0)
    get_ready(bench)
    rig.drop_at = rig.time
    bench.run(0.3)
    bench.edit_sighting = lambda seen: (
        seen if random.random() > 0.2 else random.normal(rig.chute, 0.0005)
    )
    assert (bench.finish(5), rig.outcome) == ("success", "success")
    assert travel(bench) < 0.1


def test_a_sensor_that_freezes_before_the_release_is_named(bench):
    get_ready(bench)
    bench.edit_sighting = lambda _: bench.station.ball.position
    bench.finish(0.4)
    assert "sensor is frozen" in bench.supervisor.fault


@pytest.mark.parametrize("fetches_ball", [False, True])
def test_learning_goes_on_unasked_only_if_nobody_must_fetch_the_ball(fetches_ball):
    from rl_robot.ros.robot_actor import RobotActor  # needs rclpy

    actor = Mock(_is_asked=True, _faults=0)
    actor._supervisor.fault, actor._station.procedure.fetches_ball = "", fetches_ball
    actor._practice.has_acted = actor._practice.was_interrupted = False
    RobotActor._on_end(actor)
    assert actor._is_asked == fetches_ball


def test_a_stop_of_the_robot_is_a_fault_and_no_mere_failure(bench):
    bench.rig.encoder_noise = 2e-5  # or frozen joint states would give it away
    get_ready(bench)
    bench.rig.drop_at = bench.rig.time
    bench.run(1)
    bench.rig.is_stopped = True
    assert bench.finish(0.7) == ""
    assert "stopped" in bench.supervisor.fault


FALSE_RELEASES = {
    "one stray": [(0, 0, -0.02)],
    "two that lead away": [(0, 0, -0.005), (0, 0, -0.009)],
    "a marker that passes": [(0.02 * step, 0, 0) for step in range(1, 12)],
    "a fall elsewhere": [(0.1, 0, -4.9 * (step / 120) ** 2) for step in range(20)],
    "a chute that is lowered": [(0, 0, -min(step / 2400, 0.02)) for step in range(400)],
    "a chute that is bumped": [(0, 0, -0.01)] * 400,
}


@pytest.mark.parametrize("name", FALSE_RELEASES)
def test_nothing_but_a_release_moves_the_arm(bench, name):
    get_ready(bench, Attempt(bench.station, PUSHER).routine())
    shifts = iter(FALSE_RELEASES[name])
    bench.edit_sighting = lambda seen: seen + next(shifts, 0)
    bench.finish(2)
    assert "not released" in bench.supervisor.fault
    assert travel(bench) < 1e-9


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        (lambda seen: None, "not in sight"),
        (lambda seen: seen + np.array([0.1, 0, 0]), "Hold it between"),
        (lambda seen: seen + 0.02 * np.sin(1e5 * seen), "not held still"),
    ],
)
def test_a_ball_that_is_not_at_its_start_is_refused(bench, edit, fault):
    bench.edit_sighting = edit
    assert bench.start(Attempt(bench.station, PUSHER).routine())
    bench.finish(3)
    assert fault in bench.supervisor.fault
    assert travel(bench) < 1e-9


def test_steering_moves_the_paddle_and_keeps_it_level(bench):
    wanted = np.array([0.1, -0.15, 0.1])
    steering = SimpleNamespace(
        is_enabled=lambda _: True, demand_rest=lambda: None, velocity=lambda _: wanted
    )
    moves = partial(Teleoperation(bench.station, steering).run, has_ball=False)
    assert bench.start(Routine("demonstration", moves))
    paddle = bench.rig.data.body("tool")
    bench.run(0.6)
    before = paddle.xpos.copy()
    bench.run(0.5)
    np.testing.assert_allclose((paddle.xpos - before) / 0.5, wanted, atol=0.01)
    assert paddle.xmat[8] > np.cos(0.02)


def test_a_rehearsal_is_slow_and_ends_at_home(bench):
    assert bench.start("rehearse")
    assert bench.finish() == "rehearsed", bench.supervisor.fault
    path = np.array(bench.rig.controller.path)
    assert travel(bench) > 0.02
    assert np.abs(np.diff(path, axis=0)).max() < 0.001 * 2.61 / 5
    np.testing.assert_allclose(path[-1], HOME, atol=1e-6)


def test_calibration_finds_the_sensor_by_a_ball_fixed_on_the_paddle(bench):
    turn, place = Rotation.from_euler("xyz", [3.0, 0.1, 0.5]), np.array([0.2, -0.5, 2.0])
    rig, paddle = bench.rig, bench.rig.data.body("tool")
    rig.chute[2], rig.delay = 2.0, 0.0  # the real ball is out of the way

    def on_paddle(seen):
        return turn.inv().apply(seen - rig.chute + paddle.xpos + 0.02 * paddle.xmat[2::3] - place)

    bench.edit_sighting, calibration = on_paddle, Calibration(bench.station)
    assert bench.start(calibration.routine())
    bench.finish()
    found = yaml.safe_load(calibration.config_text())["ball_sensor"]
    np.testing.assert_allclose(found["orientation"], [3.0, 0.1, 0.5], atol=0.005)
    np.testing.assert_allclose(found["position"], place, atol=0.005)


def test_the_simulation_serves_a_new_ball_for_each_start(juggling_run):
    rig = SimNodeRig(read_policy(juggling_run).rig.changed({"episode.duration": 1.5}))
    bench, starts = SteppedBench(juggling_run, rig, ["episode.duration=1.5"]), []
    ball = rig.driver.world.ball
    bench.run(3)
    for _ in range(2):
        asked_at = rig.time
        assert bench.start()
        assert bench.run(5, lambda: bench.state == "ready"), bench.supervisor.fault
        starts.append(ball.position.copy())
        assert bench.run(3, lambda: not ball.is_waiting)
        assert rig.time - asked_at > 2
        assert bench.finish() == "success"
    assert rig.news == ["The attempt succeeded."] * 2
    assert np.linalg.norm(starts[1] - starts[0]) > 0.005
    rig.driver.world.close()
